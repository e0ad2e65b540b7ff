// Elements. Text only ever becomes a text node or an attribute's value, so nothing that the server sends is markup.

import { Refusal } from "./api.js";
import { withLocalTimes } from "./format.js";

/**
 * A property whose name starts with `on` is a listener.
 * @template {Element} E
 * @param {E} element
 * @param {Props} props
 * @param {Child[]} children
 */
function build(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  /** @type {(child: Child) => (Node | string)[]} */
  const nodes = (child) => {
    if (Array.isArray(child)) return child.flatMap(nodes);
    return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
  };
  element.replaceChildren(...nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export const h = (tag, props = {}, ...children) => build(document.createElement(tag), props, children);

/** @type {(tag: keyof SVGElementTagNameMap, props: Props, ...children: Child[]) => SVGElement} */
export const svg = (tag, props, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const card = (...children) => h("section", { class: "card" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) => h("div", { class: "row" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const faint = (...children) => h("span", { class: "faint" }, children);

/** @type {(tone: string, text?: string) => HTMLElement} */
export const badge = (tone, text = tone) => h("span", { class: `badge ${tone}` }, text);

/** @type {(title: string, lead: string) => HTMLElement} */
export const heading = (title, lead) => h("div", {}, h("h1", {}, title), h("p", { class: "faint" }, lead));

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

/** @type {(name: string, control: Child, style?: string) => HTMLElement} */
export const field = (name, control, style) => h("label", { class: style }, h("span", {}, name), control);

/** @type {(name: string, box: HTMLInputElement) => HTMLElement} */
export const check = (name, box) => h("label", { class: "check" }, box, name);

/** @type {(text: Child, style: string, act: () => unknown, name?: string) => HTMLButtonElement} */
export function button(text, style, act, name) {
  let isBusy = false;
  const onclick = async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await act();
    } catch (error) {
      toast(failure(error));
    }
    isBusy = false;
  };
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

/**
 * A column that is empty throughout is left out.
 * @param {string[]} header
 * @param {Child[][]} rows
 * @param {"wrapping"} [style] In a narrow window its rows wrap, so that their buttons stay in view.
 */
export function table(header, rows, style) {
  const isUsed = header.map((_, column) => rows.some((cells) => cells[column] || cells[column] === 0));
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, column) => isUsed[column] && h(tag, {}, cell)),
    );
  const body = h(
    "tbody",
    {},
    rows.map((cells) => line("td", cells)),
  );
  return h("div", { class: "scroll" }, h("table", { class: style }, h("thead", {}, line("th", header)), body));
}

/**
 * With the line that it is about, and the culprit underlined.
 * @param {Failure} failure
 * @param {string} tone
 */
export function message({ message, location, notes, help }, tone) {
  const text = [...(location?.text ?? "")];
  const from = (location?.column ?? 1) - 1;
  const [before, culprit, after] = [
    [0, from],
    [from, from + (location?.length ?? 0)],
    [from + (location?.length ?? 0)],
  ].map((range) => text.slice(...range).join(""));
  return h(
    "div",
    { class: `message ${tone}`, role: tone === "error" ? "alert" : undefined },
    h(
      "strong",
      {},
      message.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : withLocalTimes(part))),
    ),
    location &&
      h("pre", {}, location.line > 1 && faint(`${location.line}  `), before, h("mark", {}, culprit || " "), after),
    [...(notes ?? []), help].map((note) => note && h("p", {}, withLocalTimes(note))),
  );
}

/** @param {unknown} error */
export const failure = (error) =>
  message(error instanceof Refusal ? error.failure : { code: "internal", message: String(error) }, "error");

/** @param {Child} content */
export function toast(content) {
  const element = content instanceof HTMLElement ? content : h("div", { class: "message exact" }, content);
  document.getElementById("toasts")?.append(element);
  setTimeout(() => element.remove(), 7000);
}

/** @type {(within: ParentNode, label: string | null | undefined) => void} */
function refocus(within, label) {
  if (label) [...within.querySelectorAll("button")].find((it) => it.ariaLabel === label)?.focus();
}

/** A place whose content is fetched. Only the latest load is ever shown. */
export function outlet() {
  const element = h("div", { class: "stack" });
  let latest = new AbortController();
  /** @param {(signal: AbortSignal) => Promise<Child> | Child} load */
  async function show(load) {
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    element.ariaBusy = "true";
    const content = await (async () => load(signal))().catch(failure);
    if (signal.aborted) return;
    // Whoever was on a control that is drawn again stays on it.
    const focused = element.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
    fill(element, content).ariaBusy = "false";
    refocus(element, focused);
  }
  return { element, show };
}

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 */
export function dialog(title, content) {
  const opener = document.activeElement?.ariaLabel;
  const onclose = () => {
    element.remove();
    refocus(document, opener);
  };
  /** @type {HTMLDialogElement} */
  const element = h("dialog", { "aria-label": title, onclose });
  const close = () => element.close();
  document.body.append(
    fill(element, card(row(h("h2", { class: "grow" }, title), button("Close", "small", close)), content(close))),
  );
  element.showModal();
}

/** @type {(name: string, text: string) => void} */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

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
 * @type {(page: string, state: Record<string, string>) => void}
 */
export function remember(page, state) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  if ((location.hash || "#find").startsWith(`#${page}`))
    history.replaceState(null, "", `#${page}${query.size ? "?" : ""}${query}`);
}

/**
 * Keeps what is typed into a control in this browser, and puts back what was there last.
 * @type {<T extends HTMLInputElement | HTMLTextAreaElement>(name: string, control: T) => T}
 */
export function draft(name, control) {
  const key = `gridmatch-draft-${name}`;
  control.value = localStorage.getItem(key) ?? control.value;
  control.addEventListener("input", () => localStorage.setItem(key, control.value));
  return control;
}
