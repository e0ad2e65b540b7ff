// All that can be done to a booking or an offer.

import { change, changeAtOnce, confirmed } from "../change.js";
import { button, check, checkbox, field, fields, showSecret } from "../controls.js";
import { facts, h, row } from "../dom.js";
import { credits, moment, period, some } from "../format.js";
import { toast, warning } from "../messages.js";
import { allowances, duties } from "./allowances.js";
import { affected, money, preview, terms } from "./consequences.js";
import { localTime } from "./request.js";
import { asNextDate, doubts, holding, isStanding, price, where } from "./words.js";

/** @param {Booking} booking */
export function announceBooked(booking) {
  const places = some([...new Set(booking.allocations.map(where))]);
  toast(`${booking.state === "held" ? "Holding" : "Booked"} ${places}: ${period(asNextDate(booking))}`);
}

/**
 * Books an offer or a hold, or holds an offer.
 * @param {string} id
 * @param {"accept" | "hold"} action
 * @param {(booking: Booking) => unknown} [done]
 */
export function takeUp(id, action, done = announceBooked) {
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const [outcome, rules] = await Promise.all([preview(id, action, {}, signal), allowances(signal)]);
    const { booking, charge } = outcome;
    const route = `POST /v1/offers/${id}/${action}`;
    if (action === "hold") {
      const until = booking.state === "held" && booking.expires && moment(booking.expires);
      const shows = facts([...terms(booking), ["Held until", until], ["Price if booked", price(booking.cost)]]);
      return { shows, verb: "Hold at no charge", route };
    }
    const shows = [
      facts([...terms(booking), ...money(outcome, "Price"), affected(outcome)]),
      doubts(booking),
      duties(rules).map(warning),
    ];
    return { shows, verb: charge > 0 ? `Book for ${credits(charge)}` : "Book", route, charge };
  }
  change({ title: action === "hold" ? "Hold this slot?" : "Book this slot?", plan, done });
}

/** @type {(booking: Booking, action: "extend" | "shorten") => void} */
function resize(booking, action) {
  // A series is changed at the date that is shown, even if that has ended meanwhile.
  const id = booking.dates?.find(isStanding)?.id ?? booking.id;
  const isLonger = action === "extend";
  const by = h("input", { value: isLonger ? "1h" : "30m", size: 8 });
  const until = h("input", { placeholder: "18:00, or: friday 9:00" });
  by.addEventListener("input", () => Object.assign(until, { value: "" }));
  until.addEventListener("input", () => Object.assign(by, { value: "" }));
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const outcome = await preview(id, action, until.value ? { until: until.value } : { by: by.value }, signal);
    const { end, jobs = [] } = outcome.booking;
    const fate = isLonger ? "keep their own time limits" : "are killed at its new end";
    const ending = h("strong", {}, moment(end));
    return {
      shows: [
        facts([
          ["Only the date", booking.dates && period(asNextDate(booking))],
          ["New end", ending],
          ...money(outcome, isLonger ? "Price" : "Refund"),
          affected(outcome),
        ]),
        jobs.length > 0 && warning(`Its batch jobs (${some(jobs)}) ${fate}.`),
      ],
      verb: isLonger ? "Extend" : "Shorten",
      route: `POST /v1/bookings/${id}/${action}`,
      request: { until: end },
      charge: outcome.charge,
    };
  }
  change({
    title: isLonger ? "Keep it for longer" : "End it sooner",
    controls: fields(field("By", by), field("Or until", until, "grow")),
    plan,
    apply(set) {
      by.value = "";
      until.value = localTime(String(set.until));
    },
    done: (/** @type {Booking} */ after) => toast(`${id} now ends ${moment(asNextDate(after).end)}.`),
  });
}

/** @param {Booking} booking */
function release(booking) {
  const held = asNextDate(booking).allocations;
  const place = h(
    "select",
    {},
    held.map((it, at) => it.node && h("option", { value: at }, where(it))),
  );
  const cards = row();
  const cpus = h("input", { type: "number", min: 0 });
  const memory = h("input", { placeholder: "16GiB", size: 8 });
  const chosen = () => held[Number(place.value)];
  const listCards = () => cards.replaceChildren(...chosen().gpus.map((name) => check(name, checkbox())));
  place.addEventListener("input", listCards);
  listCards();
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const gpu = chosen().gpus.filter((_, at) => cards.querySelectorAll("input")[at].checked);
    const amounts = { cpus: cpus.valueAsNumber || undefined, memory: memory.value || undefined };
    const isWhole = gpu.length === 0 && !amounts.cpus && !amounts.memory;
    if (isWhole && held.length === 1) return { shows: "Choose the cards, CPUs or memory to give back." };
    const request = { node: chosen().node ? [where(chosen())] : [], gpu, ...amounts };
    const outcome = await preview(booking.id, "release", request, signal);
    const kept = !outcome.is_estimate && asNextDate(outcome.booking).allocations.map(holding);
    const whole = isWhole && `all of ${where(chosen())}`;
    // Only the lender knows what a part is worth.
    /** @type {[string, Child][]} */
    const refund = outcome.is_estimate ? [["Refund", "What the lender gives for this part"]] : money(outcome, "Refund");
    return {
      shows: facts([["You give back", whole], ["You keep", kept], ...refund, affected(outcome)]),
      verb: "Give back",
      route: `POST /v1/bookings/${booking.id}/release`,
      request,
      charge: outcome.charge,
    };
  }
  const node = place.options.length > 1 && field("Node", place);
  const controls = [node, cards, fields(field("CPUs", cpus), field("Memory", memory))];
  change({ title: "Give back a part", controls, plan, done: () => toast(`Gave back a part of ${booking.id}.`) });
}

/** How a booking can be ended: the dialog's title, its button, and the word for what was done. */
const ENDINGS = {
  complete: ["Finish this booking now?", "Finish now", "Finished"],
  cancel: ["Cancel this booking?", "Cancel booking", "Cancelled"],
  terminate: ["End this booking for its owner?", "Terminate", "Terminated"],
};

/** @type {(booking: Booking, action: keyof typeof ENDINGS, ticket?: HTMLInputElement) => void} */
export function end(booking, action, ticket) {
  const { id, jobs = [], dates } = booking;
  const [title, verb, past] = ENDINGS[action];
  const reason = h("input", { maxlength: 1000 });
  const name = action === "cancel" && jobs.length > 0 ? "cancel-with-jobs" : action;
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const request = { reason: reason.value || undefined, ticket: ticket?.value.trim() || undefined };
    const outcome = await preview(id, name, request, signal);
    const isSeries = dates && action !== "complete";
    const times = isSeries ? dates.filter(isStanding) : [asNextDate(booking)];
    const stays = !outcome.is_estimate && outcome.booking.cost > 0 && credits(outcome.booking.cost);
    return {
      shows: [
        facts([
          ["Owner", booking.owner],
          [isSeries ? "Dates" : "When", some(times.map(period))],
          ["Where", asNextDate(booking).allocations.map(holding)],
          ...money(outcome, "Refund"),
          ["Stays charged", stays],
          affected(outcome),
        ]),
        jobs.length > 0 && warning(`These batch jobs end with it: ${some(jobs)}.`),
        h("p", {}, "Others can then book this time."),
      ],
      verb,
      isDestructive: true,
      route: name === "cancel" ? `DELETE /v1/bookings/${id}` : `POST /v1/bookings/${id}/${name}`,
      request,
      charge: outcome.charge,
    };
  }
  const controls = action === "terminate" && field("Reason, which its owner is told", reason);
  change({ title, controls, plan, done: () => toast(`${past} ${id}.`) });
}

/** @param {Booking} booking */
function edit(booking) {
  const note = h("input", { value: booking.note ?? "", maxlength: 1000 });
  const share = checkbox(booking.shared);
  const wait = checkbox(booking.waiting);
  /** @returns {Plan} */
  function plan() {
    const request = {
      note: note.value === note.defaultValue ? undefined : note.value || null,
      share: share.checked === share.defaultChecked ? undefined : share.checked,
      wait: wait.checked === wait.defaultChecked ? undefined : wait.checked,
    };
    if (Object.values(request).every((value) => value === undefined)) return { shows: "Nothing is changed yet." };
    const shows = [
      request.note !== undefined && h("p", {}, "Everyone at this site can read the note."),
      request.share !== undefined &&
        h("p", {}, `The members of ${booking.project} can ${share.checked ? "" : "no longer "}use it.`),
      request.wait === true && h("p", {}, "It may move to an earlier slot at once, for no more than it costs now."),
      request.wait === false && h("p", {}, "It keeps its slot, and loses its place in the queue."),
    ];
    return { shows, verb: "Save", route: `POST /v1/bookings/${booking.id}/edit`, request };
  }
  const controls = [
    field("Note", note),
    booking.project && check(`Share it with the project ${booking.project}`, share),
    booking.state === "accepted" && !booking.dates && check("Move up if an earlier slot comes free", wait),
  ];
  change({ title: "Edit this booking", controls, plan, isTimeless: true, done: () => toast(`Saved ${booking.id}.`) });
}

/** @param {Booking} booking */
function makeTicket({ id }) {
  const shows = "Whoever has the ticket can claim this booking and finish it. Any earlier ticket stops working.";
  const advice = "It is entered on this booking’s page.";
  confirmed(
    "Make a ticket?",
    { shows, verb: "Make a ticket", route: `POST /v1/bookings/${id}/ticket` },
    (/** @type {{ ticket: string }} */ reply) => showSecret(`The ticket for ${id}`, advice, reply.ticket),
  );
}

/** @type {(booking: Booking, name?: string, ticket?: HTMLInputElement) => HTMLButtonElement} */
export function claimButton({ id, state }, name = `Claim ${id}`, ticket = undefined) {
  const sending = () => ({ route: `POST /v1/bookings/${id}/claim`, request: { ticket: ticket?.value.trim() } });
  /** @param {MouseEvent} event */
  const claim = (event) => event.detail < 2 && changeAtOnce(sending(), () => toast(`Claimed ${id}.`));
  // It keeps its place and its width once it is pressed, so that no other button comes under the finger.
  const element = button(state === "claimed" ? "Claimed" : "Claim", "small claim", claim, name);
  return Object.assign(element, { disabled: state === "claimed" });
}

/**
 * The buttons for a booking.
 * @param {Booking} booking
 * @param {Identity} me
 * @param {boolean} isInFull Whether to include the less usual ones.
 */
export function actions(booking, me, isInFull) {
  const { id, state, owner, allocations } = booking;
  if (!isStanding(booking)) return null;
  const isRunning = state === "active" || state === "claimed";
  const mayChange = owner === me.name || me.role === "admin";
  if (!mayChange) return booking.shared && isRunning && claimButton(booking);
  const isBooked = state !== "held";
  const isHere = allocations.every(({ broker }) => !broker);
  /** @type {[boolean, string, () => unknown][]} */
  const all = [
    [!isBooked, "Book", () => takeUp(id, "accept")],
    [isBooked, "Extend", () => resize(booking, "extend")],
    [isBooked, "Shorten", () => resize(booking, "shorten")],
    [isInFull && isBooked && allocations.length > 0, "Give back a part", () => release(booking)],
    [isInFull && isBooked && isHere, "Edit", () => edit(booking)],
    [isInFull && isBooked && isHere, "Make a ticket", () => makeTicket(booking)],
    [isRunning, "Finish", () => end(booking, "complete")],
    [true, "Cancel", () => end(booking, "cancel")],
    [(isInFull || owner !== me.name) && isBooked && me.role === "admin", "Terminate", () => end(booking, "terminate")],
  ];
  const buttons = all.map(([applies, name, act]) => applies && button(name, "small", act, `${name} ${id}`));
  return row(isRunning && claimButton(booking), buttons);
}
