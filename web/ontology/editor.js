// A text area with numbered lines, of which some can be marked.

import { fill, h } from "../dom.js";

export function textEditor() {
  const text = h("textarea", { rows: 20, spellcheck: "false", wrap: "off", "aria-label": "Text" });
  const gutter = h("pre", { class: "gutter", "aria-hidden": "true" });
  /** The message about each marked line, by its number. @type {Map<number, string>} */
  let marks = new Map();
  const lineHeight = () => Number.parseFloat(getComputedStyle(text).lineHeight) || 20;

  /** Only the numbers that can be seen are drawn, since an ontology may have a million lines. */
  function draw() {
    const first = Math.floor(text.scrollTop / lineHeight());
    const count = Math.ceil(Math.max(text.clientHeight, 400) / lineHeight()) + 1;
    const numbers = Array.from({ length: count }, (_, at) => first + at + 1);
    fill(
      gutter,
      numbers.map((it) => h("div", { class: marks.has(it) && "marked", title: marks.get(it) }, it)),
    );
    gutter.style.marginTop = `${first * lineHeight() - text.scrollTop}px`;
  }

  /** @param {Failure[]} findings */
  function mark(findings) {
    marks = new Map(findings.flatMap(({ location, message }) => (location ? [[location.line, message]] : [])));
    draw();
  }

  /** @param {NonNullable<Failure["location"]>} place */
  function goTo({ line, column, length }) {
    const above = text.value.split("\n", line - 1).reduce((sum, it) => sum + it.length + 1, 0);
    text.focus();
    text.setSelectionRange(above + column - 1, above + column - 1 + length);
    text.scrollTop = (line - 3) * lineHeight();
  }

  text.addEventListener("scroll", draw);
  text.addEventListener("input", () => mark([]));
  new ResizeObserver(draw).observe(text);
  return { text, mark, goTo, element: h("div", { class: "editor" }, h("div", {}, gutter), text) };
}
