// A workflow as a graph: what is had on the left, a column for each layer of steps, and what is wanted on the right.

import { svg } from "./dom.js";

const [CHARACTER, HEIGHT, ROW, GAP, MAX_LABEL] = [7.4, 42, 68, 44, 28];

/** @typedef {{ kind: string, text: string, caption: string, column: number, x: number, y: number, width: number }} Box */

/** @param {string} text */
const short = (text) => (text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL - 1)}…` : text);

/** @param {Workflow} workflow */
export function graph({ steps, inputs, outputs }) {
  /** @type {(kind: string, text: string, caption: string, column: number) => Box} */
  const box = (kind, text, caption, column) => ({ kind, text, caption, column, x: 0, y: 0, width: 0 });
  const last = Math.max(0, ...steps.map((step) => step.layer)) + 1;
  const had = inputs.map((datum) => box("datum", datum.class, "", 0));
  const run = steps.map((step) =>
    box("step", step.name, `→ ${step.outputs.map((it) => it.class).join(", ")}`, step.layer),
  );
  const wanted = outputs.map((datum) => box("datum", datum.class, "", last));

  const columns = [
    ...Map.groupBy(
      [...had, ...run, ...wanted].sort((a, b) => a.column - b.column),
      (it) => it.column,
    ).values(),
  ];
  const height = ROW * Math.max(...columns.map((column) => column.length)) + 24;
  let x = 2;
  for (const column of columns) {
    const width =
      24 +
      CHARACTER * Math.max(...column.map((it) => Math.max(short(it.text).length, 0.85 * short(it.caption).length)));
    for (const [at, it] of column.entries())
      Object.assign(it, { x, width, y: height / 2 + ROW * (at - (column.length - 1) / 2) });
    x += width + GAP;
  }

  /** @type {(to: Box, argument: Argument) => Child} */
  const wire = (to, { from, class: type }) => {
    const source = from && (from.step === null ? had[from.position] : run[from.step]);
    if (!source) return null;
    // One that skips a column bends over it.
    const [start, end, lift] = [source.x + source.width, to.x - 6, to.column - source.column > 1 ? 0.72 * ROW : 0];
    const d = `M${start} ${source.y} C${start + GAP / 2} ${source.y - lift} ${end - GAP / 2} ${to.y - lift} ${end} ${to.y}`;
    return [
      svg("path", { class: "wire", d }, svg("title", {}, type)),
      svg("path", { class: "head", d: `M${end} ${to.y - 4} l6 4 l-6 4z` }),
    ];
  };
  /** @param {Box} it */
  const drawn = ({ kind, text, caption, x, y, width }) =>
    svg(
      "g",
      {},
      svg("title", {}, `${text} ${caption}`),
      svg("rect", { class: kind, x, y: y - HEIGHT / 2, width, height: HEIGHT, rx: caption ? 7 : HEIGHT / 2 }),
      svg("text", { x: x + width / 2, y: caption ? y - 8 : y }, short(text)),
      caption && svg("text", { class: "caption", x: x + width / 2, y: y + 9 }, short(caption)),
    );
  const [width, name] = [x - GAP + 2, `Workflow: ${steps.map((step) => step.name).join(", ")}`];
  return svg(
    "svg",
    {
      class: "graph",
      width,
      viewBox: `0 0 ${width} ${height}`,
      style: `min-width: ${0.7 * width}px`,
      role: "img",
      "aria-label": name,
    },
    steps.map((step, at) => step.inputs.map((input) => wire(run[at], input))),
    outputs.map((output, at) => wire(wanted[at], output)),
    columns.flat().map(drawn),
  );
}
