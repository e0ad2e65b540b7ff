// The user's credits and limits, and the site's rules for bookings.

import { call } from "../api.js";
import { live } from "../controls.js";
import { facts, faint, h, line, link, section } from "../dom.js";
import { credits, duration, rounded, some } from "../format.js";

/** @type {Record<string, string>} */
const LIMITS = {
  bookings: "Bookings",
  cpu_hours: "CPU hours ahead",
  gpu_hours: "GPU hours ahead",
  gpus: "Cards at once",
  weekly_gpu_hours: "GPU hours in a week",
};

/** @type {(signal?: AbortSignal) => Promise<Allowances>} */
export const allowances = (signal) => call("GET /v1/allowances", {}, signal);

/**
 * The balances that the user can spend: those of their projects, or else their own.
 * @param {AbortSignal} left
 */
export function balance(left) {
  return live(left, async (signal) => {
    const reply = await allowances(signal).catch(() => null);
    if (!reply) return null;
    const payers = reply.parties.length > 1 ? reply.parties.slice(1) : reply.parties;
    if (!reply.prepaid && payers.every(({ balance }) => balance === 0)) return null;
    const amounts = payers.map(({ project, balance }) => (project ? `${project}: ` : "") + credits(balance));
    return link(some(amounts), "bookings");
  }).element;
}

/**
 * What a user has to do to keep a booking.
 * @param {Allowances} rules
 */
export const duties = ({ claim_within, idle_limit }) =>
  [
    claim_within && `Claim a booking within ${duration(claim_within)} of its start, or it ends with no refund.`,
    idle_limit && `A card that is idle for ${duration(idle_limit)} is taken back.`,
  ].filter((text) => typeof text === "string");

/** @type {(party: PartyAllowance, prepaid: boolean) => Child} */
function ofParty({ project, balance, ahead, limits }, prepaid) {
  if (!prepaid && balance === 0 && !ahead && limits.length === 0) return null;
  /** @type {[string, Child][]} */
  const taken = limits.map(({ limit, most, held }) => [
    LIMITS[limit],
    [h("meter", { value: held, max: most, "aria-label": LIMITS[limit] }), ` ${rounded(held)} of ${rounded(most)}`],
  ]);
  const pairs = facts([["Balance", credits(balance)], ...taken, ["Starts within", ahead && duration(ahead)]]);
  return line(h("h3", {}, project ? `The project ${project}` : "You"), pairs);
}

/**
 * A card with the credits, the limits and the rules. There is none at a site that has none of those.
 * @param {AbortSignal} left
 */
export function allowanceCard(left) {
  return live(left, async (signal) => {
    const reply = await allowances(signal);
    const { longest, notice, late_refund } = reply;
    const parties = reply.parties.map((party) => ofParty(party, reply.prepaid)).filter(Boolean);
    const refund = `Time that is given back with less than ${duration(notice)} of notice is refunded at ${rounded(100 * late_refund)}%.`;
    const rules = [longest && `A booking lasts at most ${duration(longest)}.`, notice > 0 && refund, ...duties(reply)];
    if (parties.length === 0 && !rules.some(Boolean)) return null;
    const text = rules.filter(Boolean).join(" ");
    return section("Credits and limits", h("div", { class: "parties" }, parties), text && faint(text));
  }).element;
}
