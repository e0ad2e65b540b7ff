// A Gantt chart: a track for each node, with a lane for each thing that it has at one time.

import { button, h } from "./dom.js";
import { clock, day, nodeName, period } from "./format.js";

const LANE = 28;
const STEPS_IN_HOURS = [1, 2, 3, 6, 12, 24, 48, 168, 672];
const HOUR = 36e5;

/** @typedef {Period & { node: string, tone: string, text: string, act?: () => unknown }} Bar */

/** @type {(schedule: Schedule) => Bar[]} */
export const barsOf = ({ nodes }) =>
  nodes.flatMap(({ node, site, slots }) =>
    slots.map(({ start, end, kind, label, holds }) => ({
      start,
      end,
      node: nodeName(node, site),
      tone: { accepted: "booked", outside: "maintenance" }[kind] ?? kind,
      text: `${label} · ${holds}`,
    })),
  );

/**
 * Round local times.
 * @type {(from: number, to: number) => Date[]}
 */
function ticks(from, to) {
  const least = (to - from) / HOUR / 9;
  const step = STEPS_IN_HOURS.find((hours) => hours >= least) ?? 24 * Math.ceil(least / 24);
  const times = [];
  for (let hours = 0, time = new Date(from); +time < to; hours += step) {
    time = new Date(new Date(from).setHours(hours, 0, 0, 0));
    if (+time >= from && +time < to) times.push(time);
  }
  return times;
}

/**
 * A bar that has an `act` is a button.
 * @param {Period} shown
 * @param {Bar[]} bars
 */
export function gantt(shown, bars) {
  const [from, to] = [Date.parse(shown.start), Date.parse(shown.end)];
  const percent = (/** @type {number} */ time) => 100 * Math.min(1, Math.max(0, (time - from) / (to - from)));
  const label = (/** @type {Date} */ time) => (time.getHours() === 0 ? day(time) : clock(time));
  const grid = (/** @type {boolean} */ isLabelled) =>
    ticks(from, to).map((time) =>
      h("div", { class: "tick", style: `left: ${percent(+time)}%` }, isLabelled && label(time)),
    );

  const track = (/** @type {Bar[]} */ own) => {
    /** @type {number[]} */
    const ends = [];
    const drawn = own
      .toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))
      .map((bar) => {
        const [left, right] = [percent(Date.parse(bar.start)), percent(Date.parse(bar.end))];
        const lane = [...ends, 0].findIndex((end) => end <= left);
        ends[lane] = right;
        const [style, title] = [`bar ${bar.tone}`, `${bar.text}, ${bar.node}, ${period(bar)}`];
        const element = bar.act ? button(bar.text, style, bar.act, title) : h("div", { class: style }, bar.text);
        Object.assign(element.style, {
          left: `${left}%`,
          width: `calc(${right - left}% - 1px)`,
          top: `${4 + lane * LANE}px`,
        });
        return Object.assign(element, { title });
      });
    return h("div", { class: "track", style: `height: ${5 + ends.length * LANE}px` }, grid(false), drawn);
  };
  const rows = [...Map.groupBy(bars, (bar) => bar.node)].map(([node, own]) => [
    h("div", { class: "gantt-name", title: node }, node),
    track(own),
  ]);
  const chart = h(
    "div",
    { class: "gantt" },
    h("div", { class: "faint" }, day(shown.start)),
    h("div", { class: "track" }, grid(true)),
    rows,
  );
  return h("div", { class: "scroll" }, chart);
}
