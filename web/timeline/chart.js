// Draws the timeline: a lane for each card, grouped by node, and a bar for each slot.

import { address, badge, faint, h, link, row } from "../dom.js";
import { bytes, counted, nodeName, period, withLocalTimes } from "../format.js";
import { axisOf, ticks } from "./axis.js";
import { lanesOf } from "./lanes.js";

/** Hues that are easy to tell apart, the most different first. Red is kept for trouble. */
const HUES = [255, 150, 70, 320, 195, 110, 290, 45, 225, 350, 170, 90];
/** The kinds of slot that belong to nobody here. @type {Record<string, string>} */
const IMPERSONAL = {
  maintenance: "Maintenance",
  outside: "Outside job",
  open: "Open reservation",
  offer: "Offer",
  cleanup: "Cleaning up",
  full: "No CPU is left",
};

/** The hue that each owner has had since the page was loaded. @type {Map<string, number>} */
const hues = new Map();

/** @param {string} owner */
function hueOf(owner) {
  // Past the list, the golden angle keeps each new hue far from the latest ones.
  if (!hues.has(owner)) hues.set(owner, HUES[hues.size] ?? (hues.size * 137.5) % 360);
  return hues.get(owner);
}

/** @param {TimelineSlot} slot */
export function describe({ kind, label, note, problem, start, end, exclusive, cpus, gpus, used }) {
  const holds = exclusive ? "the whole node" : gpus.join(", ") || (cpus > 0 && counted(cpus, "CPU"));
  const state = ["maintenance", "held", "outside"].includes(kind) && kind;
  const use = typeof used === "number" && `at work ${Math.round(100 * used)}% of the time`;
  return [label, note, state, holds, period({ start, end }), use, problem && `at risk: ${withLocalTimes(problem)}`]
    .filter(Boolean)
    .join(" · ");
}

/** @param {TimelineCard} card */
function cardLabel({ name, model, memory, in_use, used_by }) {
  const use = in_use ? ["In use", ...used_by].join(used_by.length > 0 ? " by " : "") : "Idle";
  const light =
    in_use !== null && h("span", { class: "light", "data-on": in_use, role: "img", "aria-label": use, title: use });
  const hasSizeInName = /\d\s*Gi?B/i.test(model ?? "");
  const kind = [model, !hasSizeInName && bytes(memory)].filter(Boolean).join(" ");
  return [light, h("span", { class: "tight" }, name), h("span", { class: "faint model", title: kind }, kind)];
}

/** @param {TimelineNode} node */
function nodeHeading({ name, site, state, cpus, memory, cards, card_count }) {
  const full = nodeName(name, site);
  const models = [...Map.groupBy(cards, ({ model }) => model ?? "GPU")].map(
    ([model, all]) => `${all.length} × ${model}`,
  );
  const others = card_count > cards.length && `${card_count - cards.length} not shown`;
  const size = [...models, others, cpus && counted(cpus, "CPU"), bytes(memory)].filter(Boolean).join(" · ");
  const title = h("a", { href: address("node", { name: full }) }, full);
  return h("div", { class: "node-heading" }, title, state !== "up" && badge("none", state), faint(size));
}

/** @param {Timeline} timeline */
function legend({ nodes }) {
  const slots = nodes.flatMap((node) => lanesOf(node).lanes).flatMap((lane) => lane.slots);
  const cards = nodes.flatMap((node) => node.cards);
  const owners = [...new Set(slots.filter(({ kind }) => !(kind in IMPERSONAL)).map(({ label }) => label))].sort();
  /** @type {(text: string, kind: string, style?: string) => HTMLElement} */
  const key = (text, kind, style) =>
    h("span", { class: "key" }, h("span", { class: "swatch", "data-kind": kind, style }), text);
  const kinds = Object.entries({ ...IMPERSONAL, held: "Only held" }).filter(([kind]) =>
    slots.some((it) => it.kind === kind),
  );
  const isMeasured = cards.some(({ in_use }) => in_use !== null);
  return h(
    "div",
    { class: "legend" },
    owners.map((owner) => key(owner, "accepted", `--hue: ${hueOf(owner)}`)),
    kinds.map(([kind, text]) => key(text, kind)),
    [...nodes, ...cards].some(({ state }) => state !== "up") && key("Out of service", "trouble"),
    isMeasured && h("span", { class: "key" }, h("span", { class: "light", "data-on": true }), "In use now"),
    slots.some(({ used }) => typeof used === "number") && faint("A bar’s underline is the share of its time at work"),
  );
}

/**
 * @param {Timeline} timeline
 * @returns {{ element: HTMLElement, body: HTMLElement, lanes: (import("./lanes.js").Lane & { track: HTMLElement })[] }}
 */
export function chart(timeline) {
  const axis = axisOf(timeline);
  const now = Date.parse(timeline.now);
  /** @type {(from: number, to: number) => string} */
  const place = (from, to) => `left: ${axis.percent(from)}%; width: ${axis.percent(to) - axis.percent(from)}%`;

  /** @param {TimelineSlot} slot */
  function bar(slot) {
    const { kind, label, booking, note, problem, used, act } = slot;
    const colour = kind in IMPERSONAL ? "" : `; --hue: ${hueOf(label)}`;
    const style = place(Date.parse(slot.start), Date.parse(slot.end)) + colour;
    const text = describe(slot);
    const content = [
      h("span", { class: "bar-text" }, problem && "⚠ ", label, note && ` · ${note}`),
      typeof used === "number" && h("span", { class: "used", style: `width: ${100 * used}%` }),
    ];
    // The keyboard reaches bars through the chart's cursor, and offers through their list.
    const props = {
      class: "bar",
      "data-kind": kind,
      "data-at-risk": Boolean(problem),
      style,
      title: text,
      "aria-label": text,
    };
    if (act) return h("button", { ...props, type: "button", tabindex: -1, onclick: act }, content);
    if (!booking) return h("div", { ...props, role: "img" }, content);
    return h("a", { ...props, href: address("booking", { id: booking }), tabindex: -1, draggable: "false" }, content);
  }

  /** @param {string} text */
  const troubleBar = (text) =>
    now < axis.to &&
    h(
      "div",
      { class: "bar", "data-kind": "trouble", style: place(now, axis.to), title: text },
      h("span", { class: "bar-text" }, text),
    );

  const groups = timeline.nodes.map((node) => {
    const { lanes, hidden } = lanesOf(node);
    const drawn = lanes.map((lane) => ({
      ...lane,
      track: h("div", { class: "track" }, lane.trouble && troubleBar(lane.trouble), lane.slots.map(bar)),
    }));
    const rows = drawn.map(({ card, track }) =>
      h("div", { class: "lane" }, h("div", { class: "lane-name" }, card ? cardLabel(card) : faint("CPUs")), track),
    );
    const more =
      hidden > 0 && row(link(`${hidden} more on this node`, "node", { name: nodeName(node.name, node.site) }));
    return { drawn, element: h("div", { class: "node-group" }, nodeHeading(node), rows, more) };
  });

  const marks = ticks(axis, innerWidth < 640 ? 4 : 12);
  const isNowInView = axis.from <= now && now < axis.to;
  /** @param {number} time */
  const at = (time) => `left: ${axis.percent(time)}%`;
  const scale = h(
    "div",
    { class: "scale" },
    marks.map(([time, label]) => h("span", { style: at(time) }, label)),
  );
  const grid = h(
    "div",
    { class: "grid" },
    h("div", { class: "past", style: place(axis.from, now) }),
    marks.map(([time]) => h("div", { class: "tick", style: at(time) })),
    isNowInView && h("div", { class: "now", style: at(now) }),
  );
  const body = h(
    "div",
    { class: "lanes" },
    grid,
    groups.map(({ element }) => element),
  );
  const element = h("div", { class: "timeline" }, legend(timeline), h("div", { class: "scale-row" }, scale), body);
  return { element, body, lanes: groups.flatMap(({ drawn }) => drawn) };
}
