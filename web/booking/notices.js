// What the user should know of their bookings, on every page: what is due, what is at risk, and what others have done.

import { call } from "../api.js";
import { button, live } from "../controls.js";
import { grow, h, line } from "../dom.js";
import { counted, credits, moment, some } from "../format.js";
import { prose } from "../messages.js";
import { claimButton } from "./actions.js";
import { asNextDate, bookingLink, where } from "./words.js";

/** How many notices stand open above a page. */
const MAX_SHOWN = innerWidth < 760 ? 1 : 3;
/** A booking that has to be claimed is announced this long before its deadline. */
const CLAIM_WARNING = 24 * 36e5;
/** What others or the broker can do to a booking that its owner has to hear of. @type {Record<string, string>} */
const NEWS = {
  terminated: "was ended",
  cancelled: "was cancelled",
  moved: "was moved",
  "moved-up": "has moved up",
  shortened: "was shortened",
  released: "has lost a part",
  expired: "was only held, and has expired",
};

/** @type {(text: Child, control?: Child) => HTMLElement} */
const notice = (text, control) => h("div", { class: "message notice", "data-tone": "warning" }, grow(text), control);

/** @param {Booking} booking */
function due(booking) {
  const { id, state, claim_by, expires, problem, cost } = booking;
  if (problem) return notice(["Your booking ", bookingLink(id), " is at risk: ", prose(problem)]);
  if (state === "held" && expires) return notice([bookingLink(id), ` is held for you until ${moment(expires)}.`]);
  if (!claim_by || Date.parse(claim_by) > Date.now() + CLAIM_WARNING) return null;
  const loss = cost > 0 && !booking.dates ? `, and its ${credits(cost)} are not refunded` : "";
  const from = state === "active" ? "" : ` after its start at ${moment(booking.start)}, and`;
  const text = [
    "Claim ",
    bookingLink(id),
    ` on ${some([...new Set(booking.allocations.map(where))])}${from} by ${moment(claim_by)}. Otherwise it ends${loss}.`,
  ];
  return notice(text, state === "active" && claimButton(booking, `Claim ${id} now`));
}

/**
 * @param {AbortSignal} left
 * @param {Identity} me
 */
export function notices(left, me) {
  const key = `gridmatch-seen-${me.name}`;
  /** @returns {string[]} */
  const seen = () => JSON.parse(localStorage.getItem(key) ?? "[]");
  /** @param {BookingEvent} event */
  const mark = ({ booking, change, at }) => `${booking} ${change} ${at}`;

  /** @param {BookingEvent} event */
  function happened(event) {
    const { booking, change, at, by, note } = event;
    function dismiss() {
      localStorage.setItem(key, JSON.stringify([...seen().slice(-500), mark(event)]));
      return board.refresh();
    }
    const what = ` ${NEWS[change]}${by ? ` by ${by}` : ""}, ${moment(at)}`;
    const text = ["Your booking ", bookingLink(booking), what, note ? [": ", prose(note)] : "."];
    return notice(text, button("Dismiss", "small", dismiss, `Dismiss the notice about ${booking}`));
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {[{ bookings: Booking[] }, { events: BookingEvent[] }]} */
    const [{ bookings }, { events }] = await Promise.all([
      call("GET /v1/bookings", { owner: me.name }, signal),
      call("GET /v1/history", { owner: me.name }, signal),
    ]);
    const dismissed = seen();
    const unseen = events.filter((it) => it.change in NEWS && it.by !== me.name && !dismissed.includes(mark(it)));
    const pending = bookings
      .filter((it) => !it.run)
      .map(asNextDate)
      .sort((a, b) => Date.parse(a.start) - Date.parse(b.start))
      .map(due)
      .filter(Boolean);
    const all = [
      ...pending,
      ...unseen
        .filter((it) => !it.by?.startsWith("run "))
        .reverse()
        .map(happened),
    ];
    const rest = all.slice(MAX_SHOWN);
    const more = rest.length > 0 && h("details", {}, h("summary", {}, counted(rest.length, "more notice")), rest);
    return line(all.slice(0, MAX_SHOWN), more);
  }
  // The page says it if the server does not answer.
  const board = live(left, (signal) => load(signal).catch(() => null));
  return board.element;
}
