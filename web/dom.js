// Elements. Text only ever becomes a text node or an attribute's value, so nothing that the server sends is markup.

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

/** @type {(child: Child) => (Node | string)[]} */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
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

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const section = (title, ...children) => card(h("h2", {}, title), children);

/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) => h("div", { class: "row" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const stack = (...children) => h("div", { class: "stack" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const line = (...children) => h("div", {}, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const grow = (...children) => h("div", { class: "grow" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const faint = (...children) => h("span", { class: "faint" }, children);

/** @type {(text: string) => HTMLElement} */
export const code = (text) => h("code", {}, text);

/** @type {(tone: string, text?: string) => HTMLElement} */
export const badge = (tone, text = tone) => h("span", { class: "badge", "data-tone": tone }, text);

/** @type {(title: Child, lead: Child, ...controls: Child[]) => HTMLElement} */
export const heading = (title, lead, ...controls) =>
  row(grow(h("h1", {}, title), h("p", { class: "faint" }, lead)), controls);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), line(advice));

/** @type {(page: string, state?: Record<string, string | undefined>) => string} */
export function address(page, state = {}) {
  const set = /** @type {string[][]} */ (Object.entries(state).filter(([, value]) => value));
  return set.length > 0 ? `#${page}?${new URLSearchParams(set)}` : `#${page}`;
}

/** @type {(text: Child, page: string, state?: Record<string, string | undefined>, style?: string) => HTMLElement} */
export const link = (text, page, state, style) => h("a", { href: address(page, state), class: style }, text);

/**
 * Content that may be wider or higher than its place. The keyboard can scroll it.
 * @type {(name: string, ...children: Child[]) => HTMLElement}
 */
export const scroller = (name, ...children) =>
  h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": name }, children);

/**
 * A column that is empty throughout is left out. In a narrow window each row becomes a list, unless it is `wide`.
 * @param {string[]} header
 * @param {Child[][]} rows
 * @param {"wide"} [style]
 */
export function table(header, rows, style) {
  const isUsed = header.map((_, at) => style === "wide" || rows.some((cells) => nodesOf(cells[at]).length > 0));
  const head = header.map((name, at) => isUsed[at] && h("th", {}, name));
  /** @type {(cell: Child, at: number) => Child} */
  const cellAt = (cell, at) =>
    isUsed[at] && h("td", { "data-column": header[at] }, nodesOf(cell).length > 0 && line(cell));
  const body = rows.map((cells) => h("tr", {}, cells.map(cellAt)));
  return h("table", { class: style ?? "listing" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/**
 * Names with their values. One that has no value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => nodesOf(value).length > 0);
  return h(
    "dl",
    {},
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @type {(name: string, text: string) => void} */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
