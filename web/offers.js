// The form that asks for slots, and the offers on the calendar.

import { call } from "./api.js";
import { button, card, check, faint, field, form, h, outlet, table, toast } from "./dom.js";
import { counted, nodeName, period, quoted, share } from "./format.js";
import { barsOf, gantt } from "./gantt.js";

/** @param {Allocation} held */
export const where = ({ node, site }) => (node ? nodeName(node, site) : "a matching node");

/** @param {Offer} offer */
async function accept({ id }) {
  /** @type {Booking} */
  const booking = await call(`POST /v1/offers/${id}/accept`);
  toast(`Booked ${booking.allocations.map(where).join(", ")}: ${period(booking)}`);
  location.hash = "#bookings";
}

/** @param {Offers} reply */
async function chart({ start, offers }) {
  const held = offers.flatMap((offer) => offer.allocations);
  const times = [start, ...held.flatMap((it) => [it.start, it.end])].map(Date.parse);
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const [after, before] = [from - (to - from) / 12, to + (to - from) / 4].map((time) => new Date(time).toISOString());
  const goal = [...new Set(held.filter((it) => it.node).map((it) => `name = ${quoted(it.node)}`))]
    .slice(0, 50)
    .join(" or ");
  /** @type {Schedule} */
  const schedule = goal
    ? await call("GET /v1/calendar", { goal, after, before })
    : { start: after, end: before, nodes: [] };
  const bars = offers.flatMap((offer, at) =>
    offer.allocations.map((it) => ({
      start: it.start,
      end: it.end,
      node: where(it),
      tone: "offer",
      text: `Book offer ${at + 1}${it.step ? ` · ${it.step}` : ""}`,
      act: () => accept(offer),
    })),
  );
  return gantt(schedule, [...bars, ...barsOf(schedule).filter((bar) => bars.some((offer) => offer.node === bar.node))]);
}

/** @type {(offer: Offer, at: number) => Child[]} */
const cells = (offer, at) => [
  at + 1,
  h("span", { class: "tight" }, period(offer)),
  offer.allocations.map((it) =>
    h("div", {}, it.step && `${it.step} on `, h("strong", {}, where(it)), " ", faint(share(it))),
  ),
  [...offer.gives_up, ...(offer.refusal ? [`not enforced: ${offer.refusal}`] : []), ...(offer.warnings ?? [])].join(
    "; ",
  ),
  offer.cost > 0 && counted(offer.cost, "credit"),
  button("Book", "small", () => accept(offer), `Book offer ${at + 1}`),
];

/**
 * @param {() => object} subject The goal or the workflow, as a request has it.
 * @returns {{ element: HTMLElement, clear: () => void }}
 */
export function offerPanel(subject) {
  const [duration, at] = [
    h("input", { value: "4h", size: 8, required: true }),
    h("input", { placeholder: "soonest, or: tomorrow 9:00" }),
  ];
  const [before, nodes] = [
    h("input", { placeholder: "no deadline, or: friday" }),
    h("input", { type: "number", min: 1, max: 9999, placeholder: 1 }),
  ];
  const [open, offers] = [h("input", { type: "checkbox" }), outlet()];
  const ask = () =>
    offers.show(async (signal) => {
      const limits = {
        duration: duration.value,
        at: at.value,
        before: before.value,
        nodes: nodes.valueAsNumber || undefined,
        open: open.checked,
      };
      /** @type {Offers} */
      const reply = await call("POST /v1/offers", { ...subject(), ...limits }, signal);
      return [
        await chart(reply),
        table(["Offer", "When", "Where", "Gives up", "Cost", "Action"], reply.offers.map(cells), "wrapping"),
      ];
    });
  const controls = [
    field("For", duration),
    field("Start", at, "grow"),
    field("Finish by", before, "grow"),
    field("Nodes", nodes),
  ];
  const submit = h("button", { class: "primary" }, "Find slots");
  const [fields, clear] = [
    form("fields", ask, controls, check("Name the node only at the start", open), submit),
    () => offers.show(() => null),
  ];
  fields.addEventListener("input", clear);
  return { element: card(h("h2", {}, "Book time"), fields, offers.element), clear };
}
