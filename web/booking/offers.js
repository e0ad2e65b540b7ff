// Asks for slots, and shows the offers on the timeline and as a list.

import { call, hasCode, news } from "../api.js";
import { change } from "../change.js";
import { button, form, outlet } from "../controls.js";
import { address, h, line, row, section, table } from "../dom.js";
import { credits, iso, period, quoted } from "../format.js";
import { prose, toast, warning } from "../messages.js";
import { chart } from "../timeline/chart.js";
import { announceBooked, takeUp } from "./actions.js";
import { planToBook, preview } from "./consequences.js";
import { requestForm } from "./request.js";
import { holding } from "./words.js";

const MAX_NODES_DRAWN = 12;

/** @param {Booking} booking */
function showBooked(booking) {
  announceBooked(booking);
  location.hash = address("booking", { id: booking.id });
}

/** @type {(offers: Offer[], signal: AbortSignal) => Promise<Child>} */
async function onTimeline(offers, signal) {
  const held = offers.flatMap((offer, at) => offer.allocations.map((it) => ({ ...it, offer, number: at + 1 })));
  const here = held.filter(({ node, broker }) => node && (!broker || broker === "local"));
  const names = [...new Set(here.map(({ node }) => node))];
  if (names.length === 0 || names.length > MAX_NODES_DRAWN) return null;
  const from = Math.min(...here.map((it) => Date.parse(it.start)));
  const to = Math.max(...here.map((it) => Date.parse(it.end)));
  const goal = names.map((name) => `name = ${quoted(name)}`).join(" or ");
  const margin = (to - from) / 6;
  /** @type {Timeline} */
  const timeline = await call(
    "GET /v1/timeline",
    { goal, after: iso(from - margin), before: iso(to + margin) },
    signal,
  );
  for (const node of timeline.nodes) {
    for (const it of here.filter((it) => it.node === node.name && it.site === node.site)) {
      const act = () => takeUp(it.offer.id, "accept", showBooked);
      node.slots.push({ ...it, kind: "offer", label: `Offer ${it.number}`, act });
    }
    // Only the cards that are on offer are drawn.
    const offered = node.slots.filter(({ kind }) => kind === "offer").flatMap(({ gpus }) => gpus);
    node.cards = node.cards.filter(({ name }) => offered.includes(name));
  }
  timeline.nodes = timeline.nodes.filter(({ slots }) => slots.some(({ kind }) => kind === "offer"));
  return chart(timeline).element;
}

/** @type {(offer: Offer, at: number) => Child[]} */
const cells = ({ id, start, end, allocations, gives_up, refusal, warnings = [], cost }, at) => [
  at + 1,
  period({ start, end }),
  allocations.map(holding),
  [...gives_up, refusal && `not enforced: ${refusal}`, ...warnings].map((text) => text && line(prose(text))),
  cost > 0 && h("span", { class: "tight" }, credits(cost)),
  row(
    button("Book", "small primary", () => takeUp(id, "accept", showBooked), `Book offer ${at + 1}`),
    button("Hold", "small", () => takeUp(id, "hold", showBooked), `Hold offer ${at + 1}`),
  ),
];

/** @param {Offer} offer */
function isGone({ id }) {
  const isRefusal = (/** @type {unknown} */ error) =>
    ["no-slot", "unavailable", "conflict"].some((it) => hasCode(error, it));
  return preview(id, "accept", {}).then(() => false, isRefusal);
}

/**
 * @param {object} options
 * @param {() => BookingRequest} options.subject The goal or the workflow, as a request has it.
 * @param {(goal: string) => void} [options.setGoal]
 * @param {AbortSignal} options.left
 * @param {Identity} options.me
 */
export function offerPanel({ subject, setGoal, left, me }) {
  const asked = requestForm(me, h("button", { class: "primary" }, "Find slots"));
  const request = () => ({ ...subject(), ...asked.request() });
  /** The offers that are on view. @type {Offer[]} */
  let shown = [];

  /** @type {Apply} */
  function apply(set) {
    if (set.goal) setGoal?.(String(set.goal));
    asked.apply(set);
  }
  /** @type {Apply} */
  function askWith(set) {
    apply(set);
    ask();
  }
  const offers = outlet(askWith);

  function ask() {
    clear();
    const { every, displace } = request();
    // A series, and a booking over others, have no offers.
    if (every || displace) {
      return change({ title: "Book this?", plan: (signal) => planToBook(request(), signal), apply, done: showBooked });
    }
    offers.show(async (signal) => {
      /** @type {{ offers: Offer[], peers?: PeerOutcome[] }} */
      const reply = await call("POST /v1/offers", request(), signal);
      const drawing = await onTimeline(reply.offers, signal);
      shown = reply.offers;
      return [
        reply.peers?.map(({ broker, status }) => status === "silent" && warning(`${broker} did not answer.`)),
        table(["Offer", "When", "Where", "Note", "Price", "Actions"], reply.offers.map(cells)),
        drawing,
      ];
    });
  }

  function clear() {
    shown = [];
    offers.show(() => null);
  }

  async function replaceGone() {
    const checked = shown;
    if (!(await Promise.all(checked.map(isGone))).includes(true) || checked !== shown || left.aborted) return;
    toast(warning("An offer has been taken, or has expired. These are the present ones."));
    ask();
  }
  news.addEventListener("change", replaceGone, { signal: left });
  const timer = setInterval(replaceGone, 60_000);
  left.addEventListener("abort", () => clearInterval(timer));

  const controls = form("stack", ask, asked.element);
  controls.addEventListener("input", clear);
  return { element: section("Book time", controls, offers.element), clear, apply, askWith, more: asked.more };
}
