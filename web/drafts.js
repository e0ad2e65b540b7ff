// Keeps work in progress in this browser.

import { toast, warning } from "./messages.js";

const PREFIX = "gridmatch-draft-";
let hasWarned = false;

/** @param {string} name */
export const readDraft = (name) => localStorage.getItem(PREFIX + name);

/** @param {string} name */
export const dropDraft = (name) => localStorage.removeItem(PREFIX + name);

/** @type {(name: string, text: string) => void} */
export function keepDraft(name, text) {
  try {
    localStorage.setItem(PREFIX + name, text);
  } catch {
    dropDraft(name);
    if (!hasWarned) toast(warning("This text is too large for the browser to keep. A reload would lose your changes."));
    hasWarned = true;
  }
}
