// What a booking, or a change to one, would cost and whom it would affect.

import { call } from "../api.js";
import { facts, h, line } from "../dom.js";
import { counted, credits, moment, period, some } from "../format.js";
import { warning } from "../messages.js";
import { allowances, duties } from "./allowances.js";
import { asNextDate, doubts, holding, price } from "./words.js";

/**
 * @param {string} id
 * @param {string} name The change, as its route names it.
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Preview>}
 */
export const preview = (id, name, request, signal) =>
  call(`POST /v1/bookings/${id}/preview`, { [name]: request }, signal);

/** @type {(account: string, balance: number) => [string, Child]} */
const balanceAfter = (account, balance) => ["Balance after", `${credits(balance)} (${account})`];

/**
 * @param {Preview} preview
 * @param {"Price" | "Refund"} name
 * @returns {[string, Child][]}
 */
export function money({ charge, is_estimate, account, balance }, name) {
  const doubt = name === "Price" ? "about " : "at most ";
  const amount = h("strong", {}, is_estimate && doubt, price(Math.abs(charge)));
  return [
    [name, [amount, is_estimate && ", on the lender’s terms"]],
    charge === 0 || is_estimate ? ["", null] : balanceAfter(account, balance),
  ];
}

/** @type {(preview: Preview) => [string, Child]} */
export const affected = ({ affected }) => [
  "Also affected",
  affected.map(({ id, owner, change }) => line(`${owner}’s booking ${id} is ${change.replace("-", " ")}`)),
];

/**
 * When and where a booking that is not made yet would be.
 * @type {(booking: Booking) => [string, Child][]}
 */
export function terms(booking) {
  const { dates = [], owner, project, waiting } = booking;
  const first = asNextDate(booking);
  return [
    ["When", period(first)],
    ["Dates", dates.length > 0 && `${counted(dates.length, "date")}: ${some(dates.map((it) => moment(it.start)))}`],
    ["May move", waiting && "To any earlier slot that comes free. You are told, and its deadlines move with it"],
    ["Where", first.allocations.map(holding)],
    ["For", project ? `${owner}, in the project ${project}` : owner],
  ];
}

/** @param {Displaced} other */
function displacement({ id, owner, change, refund, next_start, jobs }) {
  const amends = [
    refund > 0 && `${credits(refund)} are refunded`,
    next_start && `a slot from ${moment(next_start)} is held for them`,
    jobs.length > 0 && `it has the jobs ${some(jobs)}`,
  ];
  return line([`${owner}’s booking ${id} is ${change}`, ...amends].filter(Boolean).join("; "));
}

/**
 * The plan for booking a request. What is sent keeps to the price and the time that are shown.
 * @param {BookingRequest} request
 * @param {AbortSignal} signal
 * @returns {Promise<Plan>}
 */
export async function planToBook(request, signal) {
  /** @type {[Booking, Allowances]} */
  const [booking, rules] = await Promise.all([
    call("POST /v1/bookings", { ...request, dry_run: true }, signal),
    allowances(signal),
  ]);
  const { cost, start, end, displaced = [], confirmation } = booking;
  const payer = request.user ? undefined : rules.parties.find((party) => party.project === booking.project);
  const startsNow = Date.parse(start) < Date.now() + 60_000;
  const soonAfter = new Date(Date.parse(end) + 300_000).toISOString();
  const limits = startsNow ? { before: request.every || request.until ? undefined : soonAfter } : { at: start };
  // A confirmation is for the very request that was previewed.
  const asShown = confirmation ? { confirm: confirmation } : { ...limits, max_cost: cost, displace: undefined };
  return {
    shows: [
      facts([
        ...terms(booking),
        ["Price", h("strong", {}, price(cost))],
        payer && cost > 0 ? balanceAfter(payer.account, payer.balance - cost) : ["", null],
        ["In the way", displaced.map(displacement)],
      ]),
      doubts(booking),
      duties(rules).map(warning),
    ],
    verb: cost > 0 ? `Book for ${credits(cost)}` : "Book",
    isDestructive: displaced.length > 0,
    route: "POST /v1/bookings",
    request: { ...request, ...asShown },
    charge: cost,
  };
}
