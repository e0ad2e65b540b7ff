// Buttons, fields and dialogs, and places whose content is fetched.

import { news } from "./api.js";
import { address, card, faint, fill, grow, h, row, stack } from "./dom.js";
import { failure, toast } from "./messages.js";

/** @type {(name: string, control: Child, style?: string) => HTMLElement} */
export const field = (name, control, style) => h("label", { class: style }, h("span", {}, name), control);

/** @type {(...children: Child[]) => HTMLElement} */
export const fields = (...children) => h("div", { class: "fields" }, children);

/** @param {boolean} [checked] */
export const checkbox = (checked) => h("input", { type: "checkbox", checked });

/** @type {(name: Child, box: HTMLInputElement) => HTMLElement} */
export const check = (name, box) => h("label", { class: "check" }, box, name);

/** @type {(options: string[][], chosen?: string | null) => HTMLSelectElement} Each option is a value and its text. */
export function select(options, chosen) {
  return h(
    "select",
    {},
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text ?? value)),
  );
}

/** @type {(text: Child, style: string, act: (event: MouseEvent) => unknown, name?: string) => HTMLButtonElement} */
export function button(text, style, act, name) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    try {
      await act(event);
    } catch (error) {
      toast(failure(error));
    }
  }
  return h("button", { type: "button", class: style, onclick, "aria-label": name }, text);
}

/** @type {(style: string, submit: () => unknown, ...children: Child[]) => HTMLFormElement} */
export function form(style, submit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { class: style, onsubmit }, children);
}

/** @type {(within: ParentNode, label: string | null | undefined) => void} */
function refocus(within, label) {
  const labelled = /** @type {HTMLElement[]} */ ([...within.querySelectorAll("[aria-label]")]);
  if (label) labelled.find((it) => it.ariaLabel === label)?.focus({ preventScroll: true });
}

/** @typedef {(signal: AbortSignal) => Promise<Child> | Child} Load */

/**
 * A place whose content is fetched. Only the latest load is ever shown.
 * @param {Apply} [apply] Changes the request, if it fails and has alternatives.
 */
export function outlet(apply) {
  const element = stack();
  let latest = new AbortController();
  /** @param {Load} load */
  async function show(load) {
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    element.ariaBusy = "true";
    const content = await (async () => load(signal))().catch((error) => failure(error, apply));
    if (signal.aborted) return;
    // Whoever was on a control that is drawn again stays on it.
    const focused = element.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
    fill(element, content).ariaBusy = "false";
    refocus(element, focused);
  }
  return { element, show };
}

/**
 * A place that is loaded now, and again after each change on the server, until its page is left.
 * @param {AbortSignal} left
 * @param {Load} load
 */
export function live(left, load) {
  const { element, show } = outlet();
  let isOutdated = false;
  async function refresh() {
    isOutdated = false;
    await show(load);
    if (isOutdated && !left.aborted) refresh();
  }
  // A load that is under way is let finish, or a busy server would never be seen.
  function follow() {
    if (element.ariaBusy === "true") isOutdated = true;
    else refresh();
  }
  news.addEventListener("change", follow, { signal: left });
  left.addEventListener("abort", () => show(() => null));
  queueMicrotask(refresh);
  return { element, refresh };
}

/**
 * @param {string} title
 * @param {Child} content
 */
export function dialog(title, content) {
  const opener = document.activeElement?.ariaLabel;
  const element = h("dialog", { "aria-label": title });
  element.addEventListener("close", () => {
    element.remove();
    refocus(document, opener);
  });
  const close = button("Close", "small", () => element.close());
  document.body.append(fill(element, card(row(h("h2", { class: "grow" }, title), close), content)));
  element.showModal();
  return element;
}

/**
 * A dialog for what is shown only once. It stays when its page is left, as it is when a site's first token is made.
 * @type {(title: string, content: Child) => void}
 */
export const lastingDialog = (title, content) => dialog(title, content).classList.add("lasting");

/** @type {(title: string, advice: Child, secret: string) => void} */
export function showSecret(title, advice, secret) {
  lastingDialog(title, [h("pre", { class: "secret" }, secret), h("p", {}, "It is shown only now. ", advice)]);
}

/**
 * The buttons that turn the pages of a list.
 * @param {string} summary
 * @param {{ offset: number, size: number, next?: number | null }} place
 * @param {(offset: number) => unknown} turnTo
 */
export const pager = (summary, { offset, size, next }, turnTo) =>
  row(
    grow(faint(summary)),
    offset > 0 && button("Previous", "small", () => turnTo(Math.max(0, offset - size)), "Previous page"),
    next ? button("Next", "small", () => turnTo(next), "Next page") : null,
  );

/** @type {(act: () => unknown, milliseconds?: number) => () => void} */
export function debounced(act, milliseconds = 180) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
}

/**
 * Keeps a page's state in its URL, so that it can be shared and survives a reload.
 * @type {(page: string, state: Record<string, string | undefined>) => void}
 */
export function remember(page, state) {
  if ((location.hash || "#timeline").split("?")[0] === `#${page}`) history.replaceState(null, "", address(page, state));
}
