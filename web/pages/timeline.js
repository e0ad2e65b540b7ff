// The first page: who has which card when, and what is free.

import { call } from "../api.js";
import { announceBooked } from "../booking/actions.js";
import { planToBook } from "../booking/consequences.js";
import { projectChoice } from "../booking/request.js";
import { change } from "../change.js";
import { button, check, checkbox, debounced, field, fields, live, pager, remember, select } from "../controls.js";
import { address, card, empty, fill, grow, h, heading, link, row } from "../dom.js";
import { counted, day, forInput, iso, nodeName, quoted } from "../format.js";
import { goalInput } from "../goals/input.js";
import { chart } from "../timeline/chart.js";
import { isFree, lanesOf } from "../timeline/lanes.js";
import { selectable } from "../timeline/selection.js";
import { noNodes } from "./import.js";

const PAGE = 25;
const HOUR = 36e5;
/** The days that each span shows, and the step by which a selection grows. @type {Record<string, [number, number]>} */
const SPANS = { day: [1, HOUR / 2], week: [7, HOUR], month: [31, 6 * HOUR] };
/** Agents' readings are no events, so the page asks for them this often. */
const REFRESH_TIME = 30_000;

/** @type {(time: number, days: number) => number} Midnight, some days after the day of `time`. */
const midnight = (time, days) => new Date(time).setHours(24 * days, 0, 0, 0);

/**
 * @param {import("../timeline/selection.js").Choice} choice
 * @param {number} now
 */
function book({ lanes, from, to }, now) {
  const { name, site } = lanes[0].node;
  const cards = lanes.flatMap(({ card }) => card ?? []);
  const clauses = [`name = ${quoted(name)}`, site && `site = ${quoted(site)}`, ...cards.map(({ clause }) => clause)];
  const goal = clauses.filter(Boolean).join(", ");
  // The controls hold whole minutes, and must not reach into the slots on either side.
  const startsNow = from <= now;
  const start = h("input", { type: "datetime-local", value: startsNow ? "" : forInput(from + 59_999) });
  const end = h("input", { type: "datetime-local", value: forInput(to), required: true });
  const cpus = h("input", { type: "number", min: 1, placeholder: cards.length > 0 ? "share" : "all" });
  const note = h("input", { maxlength: 1000 });
  const project = projectChoice();
  const request = () => ({
    goal,
    at: start.value,
    until: end.value,
    cpus: cpus.valueAsNumber || undefined,
    note: note.value,
    project: project.value(),
  });
  /** @type {Apply} */
  function apply({ at }) {
    if (!at) return;
    const length = Date.parse(end.value) - (start.value ? Date.parse(start.value) : Date.now());
    start.value = forInput(Date.parse(String(at)) + 59_999);
    end.value = forInput(Date.parse(start.value) + length);
  }
  function moreOptions() {
    const minutes = Math.floor((Date.parse(end.value) - (Date.parse(start.value) || Date.now())) / 60_000);
    const at = start.value ? iso(Date.parse(start.value)) : "";
    location.hash = address("find", { goal, at, minutes: String(minutes), cpus: cpus.value, note: note.value });
  }
  change({
    title: `Book ${[nodeName(name, site), cards.map((it) => it.name).join(", ")].filter(Boolean).join(": ")}`,
    controls: [
      fields(field("From (empty for now)", start, "grow"), field("Until", end, "grow"), field("CPUs", cpus)),
      fields(field("Note", note, "grow"), project.element),
      row(button("More options, such as a series", "link", moreOptions)),
    ],
    plan: (signal) => planToBook(request(), signal),
    apply,
    done: announceBooked,
  });
}

/** @param {Timeline} timeline */
function whatIsFree({ nodes, total, ...timeline }) {
  const now = Date.parse(timeline.now);
  const cards = nodes.flatMap((node) => lanesOf(node).lanes).filter(({ card }) => card);
  if (cards.length === 0 || now < Date.parse(timeline.start) || now >= Date.parse(timeline.end)) return "";
  const free = cards.filter((lane) => isFree(lane, now, now + 1)).length;
  return `${free} of ${counted(cards.length, "card")}${total > nodes.length ? " on this page" : ""} unbooked now`;
}

/** @type {Page} */
export function timeline(query, left, me) {
  const goal = goalInput(query.get("goal") ?? "", "Only what meets a goal, such as: A100, or vram >= 24GB");
  const name = h("input", { type: "search", value: query.get("name") ?? "", placeholder: "Part of a name", size: 14 });
  const onlyFree = checkbox(query.has("free"));
  const asked = query.get("span") ?? "";
  const span = select(
    Object.keys(SPANS).map((it) => [it, `A ${it}`]),
    asked in SPANS ? asked : innerWidth < 640 ? "day" : "week",
  );
  span.ariaLabel = "Time shown";
  const dates = h("h2", { class: "tight" });
  const summary = h("span", { class: "faint" });
  /** The first day that is shown, unless that is today. */
  let first = Date.parse(`${query.get("from")}T00:00`) || undefined;
  let offset = Number(query.get("offset")) || 0;
  /** @type {Parameters<typeof selectable>[2]["state"]} */
  const state = {};

  const view = live(left, async (signal) => {
    const [days, step] = SPANS[span.value];
    const from = first ?? midnight(Date.now(), 0);
    const to = midnight(from, days);
    const filter = { goal: goal.input.value.trim(), name: name.value.trim(), free: onlyFree.checked || undefined };
    fill(dates, day(new Date(from)), days > 1 && ` – ${day(new Date(to - 1))}`);
    /** @type {Timeline} */
    const reply = await call(
      "GET /v1/timeline",
      { ...filter, after: iso(from), before: iso(to), offset, limit: PAGE },
      signal,
    );
    // The chart is not taken away from under a finger.
    while (state.isDragging && !signal.aborted) await new Promise(requestAnimationFrame);
    fill(summary, whatIsFree(reply));
    controls.hidden = reply.known === 0;
    if (reply.known === 0) return noNodes(me);
    if (reply.nodes.length === 0) {
      return empty("No node fits", filter.goal && link("See what comes nearest", "find", { goal: filter.goal }));
    }
    const drawn = chart(reply);
    selectable(reply, drawn, { step, state, choose: (choice) => book(choice, Date.parse(reply.now)) });
    const range = `Nodes ${(offset + 1).toLocaleString()} to ${(offset + reply.nodes.length).toLocaleString()} of ${reply.total.toLocaleString()}`;
    return [
      drawn.element,
      reply.total > reply.nodes.length && pager(range, { offset, size: PAGE, next: reply.next }, turnTo),
    ];
  });

  /** @param {number} next */
  function turnTo(next) {
    offset = next;
    state.selection = undefined;
    const from = first ? forInput(first).slice(0, 10) : undefined;
    const filter = { goal: goal.input.value, name: name.value, free: onlyFree.checked ? "1" : undefined };
    remember("timeline", { ...filter, span: span.value, from, offset: offset ? String(offset) : undefined });
    view.refresh();
  }
  /** @param {number} sign */
  function move(sign) {
    const from = new Date(first ?? midnight(Date.now(), 0));
    first = sign === 0 ? undefined : midnight(+from, sign * SPANS[span.value][0]);
    turnTo(offset);
  }
  for (const control of [goal.input, name, onlyFree])
    control.addEventListener(
      "input",
      debounced(() => turnTo(0)),
    );
  span.addEventListener("input", () => turnTo(offset));
  const timer = setInterval(() => document.hidden || view.refresh(), REFRESH_TIME);
  left.addEventListener("abort", () => clearInterval(timer));

  const controls = h(
    "div",
    { class: "stack" },
    fields(field("Goal", goal.element, "grow"), field("Node", name), check("Free now", onlyFree), goal.toggle),
    goal.builder,
    row(
      button("‹", "", () => move(-1), "Earlier"),
      button("Today", "", () => move(0)),
      button("›", "", () => move(1), "Later"),
      h("div", {}, span),
      dates,
      grow(),
      summary,
    ),
  );
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return [heading("What is free?", `Times are in ${zone}.`), card(controls, view.element)];
}
