// Errors, warnings and confirmations.

import { Refusal } from "./api.js";
import { address, code, faint, h, row } from "./dom.js";
import { withLocalTimes } from "./format.js";

/**
 * A sentence of the server's, with its times in the user's zone and its quoted names as code.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? code(part) : withLocalTimes(part)));

/** @param {NonNullable<Failure["location"]>} place */
function excerpt({ text, line, column, length }) {
  const characters = [...text];
  const start = column - 1;
  const before = characters.slice(0, start).join("");
  const culprit = characters.slice(start, start + length).join("");
  const after = characters.slice(start + length).join("");
  return h("pre", {}, line > 1 && faint(`${line}  `), before, h("mark", {}, culprit || " "), after);
}

/** @type {(alternative: Alternative, apply?: Apply) => Child} */
function control({ label, set }, apply) {
  if (set.concepts) return h("a", { href: address("source", { add: String(set.concepts) }), target: "_blank" }, label);
  return apply && h("button", { type: "button", class: "small", onclick: () => apply(set) }, label);
}

/**
 * Advice that is for the command line is left out, and each alternative becomes a control.
 * @param {Omit<Failure, "code">} failure
 * @param {string} tone
 * @param {Apply} [apply] Changes the request that failed.
 */
export function message({ message, location, notes = [], help, help_is_command, alternatives = [] }, tone, apply) {
  const controls = alternatives.map((alternative) => control(alternative, apply)).filter(Boolean);
  return h(
    "div",
    { class: "message", "data-tone": tone, role: tone === "error" ? "alert" : undefined },
    h("strong", {}, prose(message)),
    location && excerpt(location),
    [...notes, !help_is_command && help].map((note) => note && h("p", {}, prose(note))),
    controls.length > 0 && row(controls),
  );
}

/** @param {Failure | string} cause */
export const warning = (cause) => message(typeof cause === "string" ? { message: cause } : cause, "warning");

/** @type {(error: unknown, apply?: Apply) => HTMLElement} */
export const failure = (error, apply) =>
  message(error instanceof Refusal ? error.failure : { message: String(error) }, "error", apply);

/** @param {HTMLElement | string} content */
export function toast(content) {
  const element = typeof content === "string" ? message({ message: content }, "exact") : content;
  document.getElementById("toasts")?.append(element);
  setTimeout(() => element.remove(), 7000);
}
