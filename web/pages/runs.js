// The runs, and one run with its steps and logs.

import { call, hasCode } from "../api.js";
import { preview } from "../booking/consequences.js";
import { bookingLink, price } from "../booking/words.js";
import { change } from "../change.js";
import { button, check, checkbox, live, remember } from "../controls.js";
import {
  badge,
  card,
  code,
  download,
  empty,
  facts,
  faint,
  h,
  heading,
  line,
  link,
  row,
  scroller,
  section,
  table,
} from "../dom.js";
import { moment, some } from "../format.js";
import { prose, toast, warning } from "../messages.js";

const MAX_LISTED = 200;
/** @type {Record<string, string>} */
const TONES = { succeeded: "exact", running: "general", failed: "none", pending: "warning", suspended: "warning" };

/** @param {string} state */
const stateBadge = (state) => badge(TONES[state] ?? "plain", state);

/** @type {Page} */
export function runs(query, left, me) {
  const everyone = checkbox(query.has("everyone"));
  const list = live(left, async (signal) => {
    /** @type {{ runs: Run[] }} */
    const { runs } = await call(
      "GET /v1/runs",
      { all: true, owner: everyone.checked ? undefined : me.name, limit: MAX_LISTED },
      signal,
    );
    if (runs.length === 0) return empty("No runs", "Commands and workflows that are submitted to this site show here.");
    /** @param {Run} it */
    const cells = (it) => [
      link(code(it.id), "run", { id: it.id }),
      [stateBadge(it.state), it.reason && line(faint(prose(it.reason)))],
      everyone.checked && it.owner,
      some(it.steps.map(({ name }) => name)),
      moment(it.submitted),
      it.ended && moment(it.ended),
    ];
    const latestFirst = runs.toSorted((a, b) => Date.parse(b.submitted) - Date.parse(a.submitted));
    return [
      table(["Run", "State", "Owner", "Steps", "Submitted", "Ended"], latestFirst.map(cells)),
      runs.length === MAX_LISTED && faint(`These are the latest ${MAX_LISTED}.`),
    ];
  });
  everyone.addEventListener("input", () => {
    remember("runs", { everyone: everyone.checked ? "1" : undefined });
    list.refresh();
  });
  return [
    heading("Runs", "Commands and workflows that the site’s agents carry out.", check("Everyone’s", everyone)),
    card(list.element),
  ];
}

/** @param {Run} run */
function cancel({ id, steps }) {
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const going = steps.filter(({ state }) => !["succeeded", "failed", "abandoned"].includes(state));
    const bookings = going.flatMap(({ booking }) => booking ?? []);
    // A booking that is over has nothing to refund.
    const refundOf = (/** @type {string} */ booking) =>
      preview(booking, "cancel-with-jobs", {}, signal).then(
        ({ charge }) => -charge,
        (error) => (hasCode(error, "conflict") ? 0 : Promise.reject(error)),
      );
    const refund = (await Promise.all(bookings.map(refundOf))).reduce((sum, it) => sum + it, 0);
    const shows = facts([
      ["Stops", some(going.map(({ name }) => name))],
      ["Gives back", bookings.map((it) => line(bookingLink(it)))],
      ["Refund", price(refund)],
    ]);
    return { shows, verb: "Cancel run", isDestructive: true, route: `DELETE /v1/runs/${id}` };
  }
  change({ title: "Cancel this run?", plan, done: () => toast(`Cancelled ${id}.`) });
}

/** @param {RunStep} step */
function stepCells({ name, state, booking, attempts }) {
  const tries = attempts.map(({ nodes, began, ended, failure }) =>
    line(
      nodes.join(", "),
      faint(began && `, ${moment(began)}`, ended && ` to ${moment(ended)}`),
      failure && line(prose(failure)),
    ),
  );
  return [name, stateBadge(state), booking && bookingLink(booking), tries];
}

/** @param {Log} log */
function shownLog({ step, attempt, path, text }) {
  const name = `${step}, attempt ${attempt}`;
  const save = text && button("Save", "small", () => download(`${step}.log`, text), `Save the log of ${name}`);
  return [
    row(h("h3", { class: "grow" }, name), save),
    text === null
      ? faint("Its log shows here once it has ended.")
      : text
        ? scroller(`The log of ${name}`, h("pre", { class: "log" }, text))
        : faint("It printed nothing."),
    faint("All of it is in ", code(path)),
  ];
}

/** @type {Page} */
export function run(query, left, me) {
  const id = encodeURIComponent(query.get("id") ?? "");
  const details = live(left, async (signal) => {
    /** @type {Run} */
    const it = await call(`GET /v1/runs/${id}`, {}, signal);
    const isOwn = it.owner === me.name || me.role === "admin";
    /** @type {{ logs: Log[] }} */
    const { logs } = isOwn ? await call(`GET /v1/runs/${id}/logs`, {}, signal) : { logs: [] };
    return [
      card(
        facts([
          ["State", [stateBadge(it.state), it.reason && line(prose(it.reason))]],
          ["Owner", it.owner],
          ["Submitted", moment(it.submitted)],
          ["Ended", it.ended && moment(it.ended)],
          ["Outputs", it.outputs.map((output) => line(`${output.class}: `, code(output.path)))],
        ]),
        it.warnings?.map(warning),
        isOwn && !it.ended && row(button("Cancel", "small", () => cancel(it), `Cancel ${it.id}`)),
      ),
      section("Steps", table(["Step", "State", "Booking", "Attempts"], it.steps.map(stepCells))),
      section(
        "Logs",
        logs.length > 0
          ? logs.map(shownLog)
          : faint(isOwn ? "No step has begun." : "Only its owner and admins can read them."),
      ),
    ];
  });
  // A step's progress is no event unless the run's state changes with it.
  const timer = setInterval(() => document.hidden || details.refresh(), 10_000);
  left.addEventListener("abort", () => clearInterval(timer));
  return [heading(`Run ${query.get("id")}`, "Its steps, and what they have printed."), details.element];
}
