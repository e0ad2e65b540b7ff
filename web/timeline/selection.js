// Chooses free time on the timeline, by dragging or with the keyboard.

import { address, fill, h } from "../dom.js";
import { iso, nodeName, period } from "../format.js";
import { axisOf } from "./axis.js";
import { describe } from "./chart.js";
import { isFree, slotWithin } from "./lanes.js";

const KEYS = "Arrow keys move, Shift and arrow keys select, and Enter books.";
/** How each key moves the cursor, in lanes and in steps of time. @type {Record<string, [number, number]>} */
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [0, -12],
  PageDown: [0, 12],
};

/** @typedef {{ lane: number, step: number }} Cell */
/** @typedef {{ anchor: Cell, cursor: Cell }} Selection */
/** @typedef {{ lanes: import("./lanes.js").Lane[], from: number, to: number }} Choice */

/**
 * @param {Timeline} timeline
 * @param {ReturnType<typeof import("./chart.js").chart>} chart
 * @param {object} options
 * @param {number} options.step The length of a step, in milliseconds.
 * @param {{ selection?: Selection, isDragging?: boolean }} options.state What lasts when the chart is drawn again.
 * @param {(choice: Choice) => void} options.choose
 */
export function selectable(timeline, { element, body, lanes }, { step, state, choose }) {
  const axis = axisOf(timeline);
  const now = Date.parse(timeline.now);
  const lastStep = Math.ceil((axis.to - axis.from) / step) - 1;
  const firstStep = Math.max(0, Math.floor((now - axis.from) / step));
  const status = h("p", { class: "status faint", role: "status" }, `Drag over free time to book it. ${KEYS}`);
  /** @type {(value: number, least: number, most: number) => number} */
  const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

  /**
   * The lanes and the time that a selection covers. It stays on its anchor's node, and stops where it meets a slot.
   * @param {Selection} selection
   * @returns {Choice}
   */
  function choiceOf({ anchor, cursor }) {
    const first = lanes[anchor.lane];
    const edge = (/** @type {number} */ at) => Math.max(now, axis.from + at * step);
    let from = edge(Math.min(anchor.step, cursor.step));
    let to = Math.min(axis.to, edge(Math.max(anchor.step, cursor.step) + 1));
    const middle = (edge(anchor.step) + edge(anchor.step + 1)) / 2;
    const between = lanes.slice(Math.min(anchor.lane, cursor.lane), Math.max(anchor.lane, cursor.lane) + 1);
    const isAlike = (/** @type {typeof first} */ lane) => lane.node === first.node && lane.card && first.card;
    const chosen = between.filter((lane) => (lane === first || isAlike(lane)) && isFree(lane, middle, middle + 1));
    for (const { start, end } of chosen.flatMap(({ slots }) => slots)) {
      if (Date.parse(end) <= middle) from = Math.max(from, Date.parse(end));
      else to = Math.min(to, Date.parse(start) - 1000 * first.node.cleanup);
    }
    return chosen.includes(first) && from < to
      ? { lanes: chosen, from, to }
      : { lanes: [], from: middle, to: middle + 1 };
  }

  function draw() {
    for (const old of body.querySelectorAll(".selection")) old.remove();
    if (!state.selection || !lanes[state.selection.anchor.lane]) return;
    const { anchor } = state.selection;
    const choice = choiceOf(state.selection);
    const isChosen = choice.lanes.length > 0;
    const own = lanes[anchor.lane];
    const from = isChosen ? choice.from : axis.from + anchor.step * step;
    const to = isChosen ? choice.to : from + step;
    const style = `left: ${axis.percent(from)}%; width: ${axis.percent(to) - axis.percent(from)}%`;
    const marked = lanes.filter((lane) => (isChosen ? choice.lanes.includes(lane) : lane === own));
    for (const { track } of marked) track.append(h("div", { class: "selection", style }));
    const slot = slotWithin(own, choice.from, choice.to);
    const what = isChosen
      ? `free, ${period({ start: iso(from), end: iso(to) })}`
      : slot
        ? describe(slot)
        : (own.trouble ?? (to <= now ? "past" : "needed to clean up"));
    fill(
      status,
      `${nodeName(own.node.name, own.node.site)} ${marked.map(({ card }) => card?.name ?? "CPUs").join(", ")}: ${what}`,
    );
  }

  function finish() {
    if (!state.selection) return;
    const choice = choiceOf(state.selection);
    const booking = slotWithin(lanes[state.selection.anchor.lane], choice.from, choice.to)?.booking;
    if (choice.lanes.length > 0) choose(choice);
    else if (booking) location.hash = address("booking", { id: booking });
  }

  /** @type {(event: PointerEvent) => Cell} */
  function cellAt({ clientX, clientY }) {
    const below = lanes.findIndex(({ track }) => clientY < track.getBoundingClientRect().bottom);
    const { left, width } = lanes[0].track.getBoundingClientRect();
    const time = ((clientX - left) / width) * (axis.to - axis.from);
    return { lane: below < 0 ? lanes.length - 1 : below, step: clamp(Math.floor(time / step), 0, lastStep) };
  }

  body.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !(event.target instanceof Element) || !event.target.matches(".track")) return;
    const cell = cellAt(event);
    // A drag that begins in the past begins now.
    const anchor = { ...cell, step: Math.max(cell.step, Math.min(firstStep, lastStep)) };
    state.selection = { anchor, cursor: cell };
    state.isDragging = true;
    body.setPointerCapture(event.pointerId);
    draw();
  });
  body.addEventListener("pointermove", (event) => {
    if (!state.isDragging || !state.selection) return;
    state.selection.cursor = cellAt(event);
    draw();
  });
  body.addEventListener("pointerup", () => {
    const isAllPast =
      state.selection && state.selection.cursor.step < firstStep && state.selection.anchor.step <= firstStep;
    if (state.isDragging && !isAllPast) finish();
    state.isDragging = false;
  });
  body.addEventListener("pointercancel", () => {
    Object.assign(state, { selection: undefined, isDragging: false });
    draw();
  });

  body.addEventListener("focus", () => {
    const start = { lane: 0, step: Math.min(firstStep, lastStep) };
    if (!state.selection || !lanes[state.selection.anchor.lane]) state.selection = { anchor: start, cursor: start };
    draw();
  });
  body.addEventListener("keydown", (event) => {
    const move = MOVES[event.key];
    if (event.target !== body || !state.selection || (!move && event.key !== "Enter")) return;
    event.preventDefault();
    if (!move) return finish();
    const { anchor, cursor } = state.selection;
    const next = {
      lane: clamp(cursor.lane + move[0], 0, lanes.length - 1),
      step: clamp(cursor.step + move[1], 0, lastStep),
    };
    state.selection = { anchor: event.shiftKey ? anchor : next, cursor: next };
    draw();
    lanes[next.lane].track.scrollIntoView({ block: "nearest" });
  });

  Object.assign(body, { tabIndex: 0, role: "application", ariaLabel: `Timeline. ${KEYS}` });
  body.classList.add("selectable");
  element.append(status);
}
