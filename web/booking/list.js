// A table of bookings.

import { badge, faint, h, line, table } from "../dom.js";
import { counted, credits, moment, period } from "../format.js";
import { actions } from "./actions.js";
import { asNextDate, bookingLink, doubts, holding, isStanding } from "./words.js";

/** @type {(bookings: Booking[], me: Identity) => HTMLElement} */
export function bookingTable(bookings, me) {
  const hasOthers = bookings.some(({ owner }) => owner !== me.name);
  /** @param {Booking} booking */
  function cells(booking) {
    const { id, state, owner, guest, dates, waiting, claim_by, cost, note } = booking;
    const next = asNextDate(booking);
    const remarks = [
      dates && `A series with ${counted(dates.filter(isStanding).length, "date")} left`,
      waiting && "Waits for an earlier slot",
      claim_by && isStanding(booking) && `Claim it by ${moment(claim_by)}`,
    ];
    return [
      [bookingLink(id), line(badge(state))],
      hasOthers && (guest ?? owner),
      [period(next), remarks.map((text) => text && line(faint(text)))],
      [next.allocations.map(holding), note && line(h("em", {}, note)), doubts(booking)],
      cost > 0 && h("span", { class: "tight" }, credits(cost)),
      actions(booking, me, false),
    ];
  }
  return table(["Booking", "Owner", "When", "Where", "Cost", "Actions"], bookings.map(cells));
}
