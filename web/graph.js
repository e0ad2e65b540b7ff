// A workflow as a graph, from what is had on the left to what is wanted on the right. dagre lays it out in layers.

import { svg } from "./dom.js";
import { Graph, layout } from "./vendor/dagre.esm.js";

/** The width of a character, and the height of a box, in pixels. */
const CHARACTER = 7.4;
const HEIGHT = 42;
const MAX_LABEL = 30;

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { kind: string, text: string, caption: string, width: number, height: number }} Box */

/** @param {string} text */
const short = (text) => (text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL - 1)}…` : text);

/** @param {Box} box */
const drawnBox = ({ kind, text, caption, x, y, width }) =>
  svg(
    "g",
    {},
    svg("title", {}, `${text} ${caption}`),
    svg("rect", {
      class: kind,
      x: x - width / 2,
      y: y - HEIGHT / 2,
      width,
      height: HEIGHT,
      rx: caption ? 7 : HEIGHT / 2,
    }),
    svg("text", { x, y: caption ? y - 8 : y }, short(text)),
    caption && svg("text", { class: "caption", x, y: y + 9 }, short(caption)),
  );

/**
 * A wire runs level through each layer, in the room that the layout has kept for it, and bends only between layers.
 * @type {(from: Box, to: Box, points: Point[], layers: Map<number, number>, type: string) => Child}
 * `layers` has the width of each layer, by its middle.
 */
function drawnWire(from, to, points, layers, type) {
  const edge = (/** @type {number} */ x, /** @type {number} */ side) => x + (side * (layers.get(x) ?? 0)) / 2;
  const passed = points.slice(1, -1).filter(({ x }) => layers.has(x));
  let last = { x: edge(from.x, 1), y: from.y };
  let d = `M${from.x + from.width / 2} ${from.y} H${last.x}`;
  const tip = to.x - to.width / 2;
  for (const { x, y } of [...passed, to]) {
    const start = edge(x, -1) - 6;
    const middle = (last.x + start) / 2;
    const end = x === to.x ? tip - 6 : edge(x, 1);
    d += ` C${middle} ${last.y} ${middle} ${y} ${start} ${y} H${end}`;
    last = { x: end, y };
  }
  return [
    svg("path", { class: "wire", d }, svg("title", {}, type)),
    svg("path", { class: "head", d: `M${tip - 6} ${to.y - 4} l6 4 l-6 4z` }),
  ];
}

/** @param {Workflow} workflow */
export function graph({ steps, inputs, outputs }) {
  const plan = new Graph().setGraph({ rankdir: "LR", nodesep: 22, ranksep: 56, edgesep: 16, marginx: 2, marginy: 4 });
  /** @type {(id: string, kind: string, text: string, caption?: string) => void} */
  function addBox(id, kind, text, caption = "") {
    const width = 24 + CHARACTER * Math.max(short(text).length, 0.85 * short(caption).length);
    plan.setNode(id, { kind, text, caption, width, height: HEIGHT });
  }
  /** @type {(id: string, argument: Argument) => void} */
  function addWire(id, { from, class: type }) {
    if (from) plan.setEdge(from.step === null ? `had ${from.position}` : `step ${from.step}`, id, { type });
  }
  for (const [at, datum] of inputs.entries()) addBox(`had ${at}`, "datum", datum.class);
  for (const [at, step] of steps.entries()) {
    addBox(`step ${at}`, "step", step.name, `→ ${step.outputs.map((it) => it.class).join(", ")}`);
    for (const input of step.inputs) addWire(`step ${at}`, input);
  }
  for (const [at, datum] of outputs.entries()) {
    addBox(`wanted ${at}`, "datum wanted", datum.class);
    addWire(`wanted ${at}`, datum);
  }
  layout(plan);

  const boxes = /** @type {Box[]} */ (plan.nodes().map((id) => plan.node(id)));
  const layers = new Map();
  for (const { x, width } of boxes) layers.set(x, Math.max(width, layers.get(x) ?? 0));
  const wires = plan
    .edges()
    .map((it) => drawnWire(plan.node(it.v), plan.node(it.w), plan.edge(it).points, layers, plan.edge(it).type));
  const { width, height } = plan.graph();
  const name = `Workflow: ${steps.map((step) => step.name).join(", ")}`;
  const props = { class: "graph", width, viewBox: `0 0 ${width} ${height}`, style: `min-width: ${0.75 * width}px` };
  return svg("svg", { ...props, role: "img", "aria-label": name }, wires, boxes.map(drawnBox));
}
