// The user's bookings, or everyone's.

import { call, documentAt } from "../api.js";
import { allowanceCard } from "../booking/allowances.js";
import { bookingTable } from "../booking/list.js";
import { button, check, checkbox, live, remember, select } from "../controls.js";
import { card, download, empty, h, heading, link, row } from "../dom.js";
import { iso } from "../format.js";

const PAGE = 50;
/** How many days of the past can be listed. */
const PAST = [
  ["", "Not over"],
  ["7", "Also the last week"],
  ["31", "Also the last month"],
  ["36500", "All there have been"],
];

/** @type {Page} */
export function bookings(query, left, me) {
  const everyone = checkbox(query.has("everyone"));
  const past = Object.assign(select(PAST, query.get("past")), { ariaLabel: "Which bookings" });
  /** The cursor of each page before the one that is shown. @type {string[]} */
  let cursors = [];

  const list = live(left, async (signal) => {
    const since = past.value ? { all: true, after: iso(Math.max(0, Date.now() - Number(past.value) * 864e5)) } : {};
    const request = { mine: !everyone.checked, ...since, limit: PAGE, cursor: cursors.at(-1) };
    /** @type {{ bookings: Booking[], next?: string }} */
    const { bookings, next } = await call("GET /v1/bookings", request, signal);
    if (bookings.length === 0 && cursors.length === 0) {
      return card(
        empty(
          "No bookings",
          "Drag over free time on ",
          link("the timeline", "timeline"),
          ", or ",
          link("find a machine", "find"),
          ".",
        ),
      );
    }
    const back = cursors.length > 0 && button("Previous", "small", () => turnTo(cursors.slice(0, -1)), "Previous page");
    const on = next && button("Next", "small", () => turnTo([...cursors, next]), "Next page");
    return card(bookingTable(bookings, me), (back || on) && row(back, on));
  });

  /** @param {string[]} place */
  function turnTo(place) {
    cursors = place;
    remember("bookings", { everyone: everyone.checked ? "1" : undefined, past: past.value });
    return list.refresh();
  }
  for (const control of [everyone, past]) control.addEventListener("input", () => turnTo([]));
  const save = async () =>
    download(
      "bookings.ics",
      await documentAt("GET /v1/calendar.ics", { owner: everyone.checked ? undefined : me.name }),
    );
  const lead = `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;
  return [
    heading(
      "Bookings",
      lead,
      check("Everyone’s", everyone),
      h("div", {}, past),
      button("Export to calendar", "", save),
    ),
    allowanceCard(left),
    list.element,
  ];
}
