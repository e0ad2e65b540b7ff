// One booking: its terms, how to use it, its history, and all that can be done to it.

import { call, documentAt } from "../api.js";
import { actions, claimButton, end } from "../booking/actions.js";
import { asNextDate, bookingLink, doubts, holding, isStanding, price } from "../booking/words.js";
import { button, field, fields, live } from "../controls.js";
import { badge, card, code, download, facts, faint, h, heading, line, link, section, table } from "../dom.js";
import { moment, period } from "../format.js";
import { failure, prose, warning } from "../messages.js";

/** @param {string} word */
const forShell = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {NodeEnvironment} node */
function commandsFor({ host, broker, variables, unset, path = [], launcher }) {
  const lines = [
    (launcher.length === 0 || broker) && `ssh ${forShell(host)}`,
    unset.length > 0 && `unset ${unset.join(" ")}`,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${forShell(value)}`),
    path.length > 0 && `export PATH=${forShell(path.join(":"))}:"$PATH"`,
    launcher.length > 0 && `${launcher.map(forShell).join(" ")} PROGRAM`,
  ];
  return h("pre", {}, lines.filter(Boolean).join("\n"));
}

/** @type {(booking: Booking, signal: AbortSignal) => Promise<Child>} */
async function howToUse({ id, submit = [], access = [] }, signal) {
  /** @param {Environment} environment */
  const ways = ({ nodes, warnings }) => [warnings.map(warning), nodes.map(commandsFor)];
  const environment = /** @type {Promise<Environment>} */ (call(`GET /v1/bookings/${id}/env`, {}, signal));
  return section(
    "How to use it",
    access.map((text) => h("p", {}, prose(text))),
    await environment.then(ways, failure),
    submit.map((command) => h("pre", {}, `${command} SCRIPT`)),
  );
}

/** @type {(booking: Booking, mayChange: boolean) => Child} */
function datesOf({ dates, allocations, ...series }, mayChange) {
  /** @param {SeriesDate} date */
  function cells(date) {
    const held = allocations.filter(({ start }) => start === date.start);
    const cancel = () =>
      end({ ...series, ...date, allocations: held, jobs: date.state === "accepted" ? [] : series.jobs }, "cancel");
    const control = mayChange && isStanding(date) && button("Cancel", "small", cancel, `Cancel ${date.id}`);
    return [bookingLink(date.id), badge(date.state), period(date), held.map(holding), control];
  }
  return dates && section("Dates", table(["Date", "State", "When", "Where", "Actions"], dates.map(cells)));
}

/** @param {Booking} booking */
function termsOf(booking) {
  const { state, owner, guest, project, shared, goal, cost, note, claim_by, expires, waiting, enforced, run } = booking;
  const next = asNextDate(booking);
  return facts([
    ["State", [badge(state), enforced && faint(" Others are kept off"), waiting && faint(" It moves up if it can")]],
    [booking.dates ? "Next date" : "When", period(next)],
    ["Where", next.allocations.map((held) => [holding(held), held.step && line(faint(period(held)))])],
    ["Claim it by", isStanding(booking) && claim_by && moment(claim_by)],
    ["Held until", state === "held" && expires && moment(expires)],
    ["Owner", guest ?? owner],
    ["Project", project && [project, shared && ", whose members may use it"]],
    ["Cost", price(cost)],
    ["Goal", code(goal)],
    ["Note", note],
    ["Batch jobs", booking.jobs?.join(", ")],
    ["Run", run && link(code(run), "run", { id: run })],
  ]);
}

/** @type {Page} */
export function booking(query, left, me) {
  const id = encodeURIComponent(query.get("id") ?? "");
  const ticket = h("input", { type: "password", autocomplete: "off", "aria-label": "Ticket" });

  const details = live(left, async (signal) => {
    /** @type {Booking} */
    const it = await call(`GET /v1/bookings/${id}`, {}, signal);
    const mayChange = it.owner === me.name || me.role === "admin";
    const isRunning = it.state === "active" || it.state === "claimed";
    const isUsable = isStanding(it) && it.state !== "held" && (mayChange || it.shared) && (isRunning || !it.open);
    const way = isUsable && (await howToUse(it, signal));
    const finish = button("Finish", "small", () => end(it, "complete", ticket));
    const byTicket = fields(
      field("With a ticket from its owner", ticket),
      claimButton(it, "Claim with the ticket", ticket),
      finish,
    );
    const events = it.history.map(({ at, booking, change, by, note }) => [
      moment(at),
      it.dates && booking,
      change,
      by,
      note && prose(note),
    ]);
    return [
      card(termsOf(it), doubts(it), actions(it, me, true), !mayChange && isRunning && byTicket),
      way,
      datesOf(it, mayChange),
      section("History", table(["When", "Date", "What", "By", "Note"], events)),
    ];
  });
  const save = async () => download(`${id}.xml`, await documentAt(`GET /v1/bookings/${id}/agreement.xml`));
  const lead = `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;
  return [heading(`Booking ${query.get("id")}`, lead, button("Save as WS-Agreement", "", save)), details.element];
}
