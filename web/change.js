// The one way in which the console changes anything. A change shows its consequences first, cannot be sent twice, and
// keeps its retry key until the server has answered.

import { announceChange, call, hasCode, NO_ANSWER, news, pause, Refusal, token } from "./api.js";
import { debounced, dialog, form, outlet } from "./controls.js";
import { fill, h, row, stack } from "./dom.js";
import { failure, message, toast, warning } from "./messages.js";

/** How long new consequences are on view before they can be confirmed, so that a second tap cannot do it. */
const READING_TIME = 350;
/** How often the consequences are worked out again. Refunds fall as time passes. */
const REFRESH_TIME = 30_000;
/** The pauses before a change that got no answer is sent again. */
const RETRY_PAUSES = [500, 2000];

/** The failures of a retry that leave open what became of the first try. */
const INCONCLUSIVE = [NO_ANSWER, "overloaded", "rate-limited", "unreachable", "storage", "io", "internal"];

let isSending = false;

/**
 * One change with its retry key. `isInDoubt` says that it may have been made, although no reply has said so.
 * @typedef {Sending & { key: string, isInDoubt: boolean }} Attempt
 */

/** @type {(sending: Sending) => Attempt} */
const attemptAt = ({ route, request }) => ({
  route,
  request,
  key: crypto.getRandomValues(new Uint32Array(4)).join("-"),
  isInDoubt: false,
});

/**
 * @template T
 * @param {Attempt} attempt
 * @returns {Promise<T>}
 */
async function send(attempt) {
  if (isSending) throw new Refusal({ code: "conflict", message: "Another change is still under way." });
  const sender = token();
  const pauses = [...RETRY_PAUSES];
  isSending = true;
  try {
    for (;;) {
      try {
        return await call(attempt.route, attempt.request, undefined, attempt.key);
      } catch (error) {
        const doubtful = attempt.isInDoubt ? INCONCLUSIVE : [NO_ANSWER];
        attempt.isInDoubt = doubtful.some((code) => hasCode(error, code));
        if (!hasCode(error, NO_ANSWER) || pauses.length === 0) throw error;
        await pause(pauses.shift() ?? 0);
        if (token() !== sender) throw error;
      }
    }
  } finally {
    isSending = false;
  }
}

/**
 * Makes a change that costs nothing, takes nothing away and affects nobody else, without asking first.
 * @template T
 * @param {Sending} sending
 * @param {(reply: T) => unknown} done
 */
export async function changeAtOnce(sending, done) {
  if (isSending) return toast(warning("Another change is still under way."));
  /** @type {T} */
  const reply = await send(attemptAt(sending));
  announceChange(false);
  done(reply);
}

const NOT_KNOWN = "No answer came, so this may or may not have been done.";
const SAFE_TO_RETRY = { message: NOT_KNOWN, help: "It is safe to try again here: it will not be done twice." };
const LOOK_FIRST = { message: NOT_KNOWN, help: "See whether it was, before you ask for it anew." };

/**
 * Whether a price has risen, or a refund has fallen, by more than the passing of a few seconds explains.
 * @type {(shown: number, present: number) => boolean}
 */
const isWorse = (shown, present) => present - shown > Math.max(1, Math.abs(shown) / 100);

/** Says that a dialog was closed on a change whose outcome is not known, and has the page show how things stand. */
function giveUp() {
  toast(message(LOOK_FIRST, "error"));
  announceChange(true);
}

/**
 * Opens a dialog that shows what a change would lead to, and makes it once the user confirms.
 * @template T
 * @param {object} options
 * @param {string} options.title
 * @param {Child} [options.controls] What the user can adjust. Each input has the plan worked out again.
 * @param {(signal: AbortSignal) => Promise<Plan> | Plan} options.plan Asks the server what would follow.
 * @param {(reply: T) => unknown} options.done
 * @param {Apply} [options.apply] Sets the controls to an alternative that the server has named.
 * @param {boolean} [options.isTimeless] Whether the plan stays as it is while time passes.
 */
export function change({ title, controls, plan, done, apply, isTimeless }) {
  if (document.querySelector("dialog.change")) return;
  const adjustable = h("fieldset", { class: "stack" }, controls);
  const confirm = h("button", { class: "primary", "aria-disabled": "true" }, "Confirm");
  const outcome = stack();
  /** @type {Apply | undefined} */
  const takeAlternative =
    apply &&
    ((set) => {
      apply(set);
      adjust();
    });
  const consequences = outlet(takeAlternative);
  /** The plan whose consequences are on view, once they can be confirmed. @type {Plan | null} */
  let ready = null;
  /** The change that has been sent, until an answer comes. The plan must stay as it is meanwhile. @type {Attempt | null} */
  let attempt = null;
  let round = 0;

  /** @param {Plan | null} next */
  function arm(next) {
    ready = next;
    confirm.ariaDisabled = String(next === null);
  }

  async function prepare() {
    if (attempt || !box.open) return;
    const own = ++round;
    const before = consequences.element.textContent;
    const planned = /** @type {{ next?: Plan }} */ ({});
    await consequences.show(async (signal) => {
      planned.next = await plan(signal);
      return planned.next.shows;
    });
    if (own !== round || attempt) return;
    const { next } = planned;
    const isAsBefore = ready !== null && consequences.element.textContent === before;
    arm(isAsBefore && next?.route ? next : null);
    if (!next?.route) return;
    fill(confirm, next.verb).className = next.isDestructive ? "primary destructive" : "primary";
    await pause(READING_TIME);
    if (own === round && !attempt) arm(next);
  }

  const prepareSoon = debounced(prepare, 250);
  function adjust() {
    round += 1;
    arm(null);
    fill(outcome);
    prepareSoon();
  }

  /**
   * Asks once more what a plan would cost. If that cannot be said, the change itself gets the refusal.
   * @param {Plan} shown
   */
  async function costsMoreThan({ charge }) {
    if (charge === undefined) return false;
    const present = await Promise.resolve(plan(closed.signal)).catch(() => null);
    return isWorse(charge, present?.charge ?? charge);
  }

  /** @param {HTMLElement} problem */
  async function startOver(problem) {
    fill(outcome, problem);
    attempt = null;
    adjustable.disabled = false;
    await prepare();
    if (consequences.element.textContent === problem.textContent) fill(outcome);
  }

  async function submit() {
    const sent = ready;
    if (!sent?.route) return;
    arm(null);
    const isFirstTry = attempt === null;
    attempt ??= attemptAt({ route: sent.route, request: sent.request });
    adjustable.disabled = true;
    fill(outcome, h("p", { class: "faint", role: "status" }, "Sending…"));
    if (isFirstTry && (await costsMoreThan(sent))) {
      return startOver(warning("The amount has just changed. Nothing is done until you confirm the new one."));
    }
    if (!box.open) return;
    try {
      /** @type {T} */
      const reply = await send(attempt);
      attempt = null;
      box.close();
      announceChange(true);
      done(reply);
    } catch (error) {
      if (attempt?.isInDoubt) {
        if (!box.open) return giveUp();
        fill(outcome, message(SAFE_TO_RETRY, "error"), !hasCode(error, NO_ANSWER) && failure(error));
        fill(confirm, "Try again");
        return arm(sent);
      }
      const problem = failure(error, takeAlternative);
      if (!box.open) return toast(problem);
      await startOver(problem);
    }
  }

  // The second click of a double click was not aimed at this button.
  confirm.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  adjustable.addEventListener("input", adjust);
  consequences.element.ariaLive = "polite";
  const box = dialog(title, form("stack", submit, controls && adjustable, consequences.element, outcome, row(confirm)));
  box.classList.add("change");
  /** @type {HTMLElement} */ (adjustable.querySelector("input, select, textarea") ?? confirm).focus();

  const closed = new AbortController();
  const timer = isTimeless ? 0 : setInterval(prepare, REFRESH_TIME);
  const follow = () => consequences.element.ariaBusy !== "true" && ready !== null && prepare();
  news.addEventListener("change", follow, { signal: closed.signal });
  box.addEventListener("close", () => {
    closed.abort();
    clearInterval(timer);
    if (attempt?.isInDoubt && !isSending) giveUp();
  });
  prepare();
}

/**
 * A change whose consequences are known without asking the server.
 * @template T
 * @param {string} title
 * @param {Plan} plan
 * @param {(reply: T) => unknown} done
 */
export const confirmed = (title, plan, done) => change({ title, plan: () => plan, done, isTimeless: true });
