// The caller's bookings, or everyone's.

import { call, news } from "../api.js";
import {
  badge,
  button,
  card,
  check,
  dialog,
  download,
  empty,
  failure,
  faint,
  field,
  fill,
  form,
  h,
  heading,
  message,
  outlet,
  row,
  table,
  toast,
} from "../dom.js";
import { counted, moment, period, share } from "../format.js";
import { barsOf, gantt } from "../gantt.js";
import { where } from "../offers.js";

const PAGE = 50;
const STANDING = ["held", "accepted", "active", "claimed"];

/** @param {Allocation} held */
const cards = ({ gpus, models }) => gpus.map((name, at) => (models[at] ? `${name} (${models[at]})` : name)).join(", ");

/** @param {Booking} booking */
const standingDates = ({ dates = [] }) => dates.filter((date) => STANDING.includes(date.state));

/**
 * Of a series, only its next date is shown.
 * @param {Booking} booking
 * @returns {Booking}
 */
function asNextDate(booking) {
  const next = standingDates(booking)[0] ?? booking.dates?.at(-1);
  if (!next) return booking;
  const allocations = booking.allocations.filter((held) => held.start === next.start);
  return { ...booking, start: next.start, end: next.end, allocations };
}

/** @param {Booking} booking */
function showHistory({ id, history }) {
  const rows = history.map(({ at, change, by, note }) => [moment(at), change, by, note]);
  dialog(`History of ${id}`, () => table(["When", "What", "By", "Note"], rows));
}

/** @type {(booking: Booking, refresh: () => Promise<void>) => Child} */
function actions(booking, refresh) {
  const { id, state } = booking;
  /** @type {(route: string, done: string, request?: object) => Promise<void>} */
  async function act(route, done, request) {
    await call(route, request);
    toast(`${done} ${id}.`);
    await refresh();
  }
  /** @type {(title: string, content: Child, confirm: string, deed: () => Promise<void>) => void} */
  function ask(title, content, confirm, deed) {
    const refusal = h("div", { class: "stack" });
    const submit = (/** @type {() => void} */ close) => deed().then(close, (error) => fill(refusal, failure(error)));
    dialog(title, (close) =>
      form("stack", () => submit(close), content, refusal, row(h("button", { class: "primary" }, confirm))),
    );
  }
  function extend() {
    const by = h("input", { value: "1h", required: true, autofocus: true });
    ask("Keep the same devices for longer", field("By", by), "Extend", () =>
      act(`POST /v1/bookings/${id}/extend`, "Extended", { by: by.value }),
    );
  }
  const places = [...new Set(booking.allocations.map(where))].join(", ");
  const times = booking.dates ? `on all its dates: ${standingDates(booking).map(period).join("; ")}` : period(booking);
  const what = `${places}, ${times}. Others can then book this time.`;
  const jobs = booking.jobs ?? [];
  const cancel = () =>
    jobs.length > 0
      ? ask(
          "Cancel this booking and its jobs?",
          h("p", {}, `${what} These jobs end: ${jobs.join(", ")}.`),
          "Cancel all",
          () => act(`POST /v1/bookings/${id}/cancel-with-jobs`, "Cancelled"),
        )
      : ask("Cancel this booking?", h("p", {}, what), "Cancel booking", () =>
          act(`DELETE /v1/bookings/${id}`, "Cancelled"),
        );
  /** @type {[boolean, string, () => unknown][]} */
  const all = [
    [state === "held", "Accept", () => act(`POST /v1/offers/${id}/accept`, "Booked")],
    [state === "active", "Claim", () => act(`POST /v1/bookings/${id}/claim`, "Claimed")],
    [state === "active" || state === "claimed", "Finish", () => act(`POST /v1/bookings/${id}/complete`, "Completed")],
    [state !== "held", "Extend", extend],
    [true, "Cancel", cancel],
  ];
  return h(
    "div",
    { class: "row tight" },
    all.map(([applies, name, deed]) => applies && button(name, "small", deed, `${name} ${id}`)),
  );
}

/** @type {Page} */
export function bookings(_query, left, me) {
  const [everyone, past, list] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" }), outlet()];
  const owner = () => (everyone.checked ? undefined : me.name);
  let limit = PAGE;

  /** @param {Booking} it */
  const cells = (it) => [
    button(h("code", {}, it.id), "link", () => showHistory(it), `History of ${it.id}`),
    badge(it.state),
    everyone.checked && it.owner,
    [
      h("div", { class: "tight" }, period(it)),
      it.dates && h("div", { class: "faint" }, `A series with ${counted(standingDates(it).length, "date")} left`),
      it.waiting && h("div", { class: "faint" }, "Waits for an earlier slot"),
      it.claim_by && STANDING.includes(it.state) && h("div", { class: "faint" }, `Claim it by ${moment(it.claim_by)}`),
    ],
    [
      it.allocations.map((held) =>
        h(
          "div",
          {},
          held.step && `${held.step} on `,
          h("strong", {}, where(held)),
          " ",
          faint(share(held)),
          held.gpus.length > 0 && h("div", { class: "faint" }, cards(held)),
        ),
      ),
      it.note && h("div", {}, it.note),
      it.problem && message({ code: "unavailable", message: it.problem }, "warning"),
      it.enforced && h("div", { class: "faint" }, "Enforced"),
      it.refusal && message({ code: "unavailable", message: `Not enforced: ${it.refusal}` }, "warning"),
      it.submit?.map((line) => h("div", {}, h("code", {}, `${line} SCRIPT`))),
    ],
    it.cost > 0 && h("span", { class: "tight" }, counted(it.cost, "credit")),
    STANDING.includes(it.state) && (it.owner === me.name || me.role === "admin") && actions(it, refresh),
  ];
  const more = () => {
    limit *= 4;
    return refresh();
  };
  async function exportCalendar() {
    /** @type {{ document: string }} */
    const reply = await call("GET /v1/calendar", { owner: owner(), format: "ics" });
    download("bookings.ics", reply.document);
  }
  /** @returns {Promise<void>} */
  function refresh() {
    return list.show(async (signal) => {
      /** @type {{ bookings: Booking[], next?: string }} */
      const reply = await call("GET /v1/bookings", { owner: owner(), all: past.checked, limit }, signal);
      if (reply.bookings.length === 0)
        return card(
          empty("No bookings", h("a", { href: "#find" }, "Find a machine"), ", and book it from its offers."),
        );
      /** @type {Schedule | undefined} */
      const schedule = reply.next ? undefined : await call("GET /v1/calendar", { owner: owner() }, signal);
      return [
        schedule && schedule.nodes.length > 0 && card(gantt(schedule, barsOf(schedule))),
        card(
          table(
            ["Booking", "State", "Owner", "When", "Where", "Cost", "Actions"],
            reply.bookings.map(asNextDate).map(cells),
            "wrapping",
          ),
          reply.next && row(button("Show more", "small", more, "Show more")),
        ),
      ];
    });
  }
  for (const box of [everyone, past]) box.addEventListener("change", refresh);
  news.addEventListener("change", refresh, { signal: left });
  refresh();
  const title = h(
    "div",
    { class: "grow" },
    heading("Bookings", `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`),
  );
  return [
    h(
      "div",
      { class: "fields" },
      title,
      check("Everyone’s", everyone),
      check("Past and cancelled", past),
      button("Export to calendar", "", exportCalendar),
    ),
    list.element,
  ];
}
