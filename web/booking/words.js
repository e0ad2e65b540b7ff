// Bookings and their parts, as lists and dialogs show them.

import { code, faint, line, link } from "../dom.js";
import { credits, nodeName, share } from "../format.js";
import { warning } from "../messages.js";

/** @param {{ state: string }} booking */
export const isStanding = ({ state }) => ["held", "accepted", "active", "claimed"].includes(state);

/** @param {string} id */
export const bookingLink = (id) => link(code(id), "booking", { id });

/** @param {Allocation} held */
const isAway = ({ broker }) => Boolean(broker) && broker !== "local";

/** @param {Allocation} held */
export function where(held) {
  const name = held.node ? nodeName(held.node, held.site) : "a matching node";
  return isAway(held) ? `${held.broker}/${name}` : name;
}

/**
 * The cards by their names, with their models: `gpu0, gpu1 (A100)`.
 * @param {Allocation} held
 */
function cards({ gpus, models }) {
  const byModel = Map.groupBy(gpus, (_, at) => models[at]);
  return [...byModel].map(([model, names]) => names.join(", ") + (model ? ` (${model})` : "")).join("; ");
}

/** @param {Allocation} held */
export function holding(held) {
  const name = held.node && !isAway(held) ? link(where(held), "node", { name: where(held) }) : where(held);
  return line(
    held.step && `${held.step} on `,
    name,
    " ",
    faint(share(held)),
    held.gpus.length > 0 && line(cards(held)),
  );
}

/**
 * Of a series, only the date that runs or comes next.
 * @param {Booking} booking
 * @returns {Booking}
 */
export function asNextDate(booking) {
  const next = booking.dates?.find(isStanding) ?? booking.dates?.at(booking.dry_run ? 0 : -1);
  if (!next) return booking;
  const allocations = booking.allocations.filter((held) => held.start === next.start);
  return { ...booking, start: next.start, end: next.end, allocations };
}

/** @param {{ problem?: string | null, refusal: string | null, warnings?: string[] }} booking */
export function doubts({ problem, refusal, warnings = [] }) {
  const texts = [problem && `At risk: ${problem}`, refusal && `Not enforced: ${refusal}`, ...warnings];
  return texts.map((text) => text && warning(text));
}

/** @param {number} cost */
export const price = (cost) => (cost > 0 ? credits(cost) : "nothing");
