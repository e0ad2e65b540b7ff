// The box for a goal, and a builder that writes one from the site's own models and sizes.

import { call } from "../api.js";
import { button, field, fields, outlet, select } from "../controls.js";
import { h } from "../dom.js";
import { counted, quoted } from "../format.js";
import { completing, goalWords } from "./completion.js";

/**
 * The choices for a least size. Each is written in whole units, and rounded down so that its own nodes meet it.
 * @param {number[]} sizes In bytes.
 */
function sizeChoices(sizes) {
  const written = sizes.map((size) => {
    if (size % 1e9 === 0 && size % 2 ** 30 !== 0) return `${size / 1e9}GB`;
    return size < 2 ** 30 ? `${Math.floor(size / 2 ** 20)}MiB` : `${Math.floor(size / 2 ** 30)}GiB`;
  });
  return [["", "Any"], ...[...new Set(written)].map((size) => [size, size.replace(/(?=[GM])/, " ")])];
}

/** @type {(goal: string) => string[]} The parts of a goal between its outermost commas. */
const clausesOf = (goal) =>
  (goal.match(/(?:"(?:\\.|[^"\\])*"|\{[^}]*\}|\([^)]*\)|[^,])+/g) ?? []).map((clause) => clause.trim());

/** @type {(hardware: Hardware, input: HTMLInputElement) => Child} */
function builderFor({ models, card_memory, cpus, memory, sites }, input) {
  const most = Math.max(0, ...models.map(({ most_on_node }) => most_on_node));
  const count = select([["", "Any"], ...Array.from({ length: Math.min(most, 64) }, (_, at) => [String(at + 1)])]);
  const model = select([["", "Any"], ...models.map((it) => [it.clause, `${it.name} (${counted(it.cards, "card")})`])]);
  const vram = select(sizeChoices(card_memory));
  const cores = select([["", "Any"], ...cpus.map((it) => [String(it)])]);
  const ram = select(sizeChoices(memory));
  const site = select([["", "Any"], ...sites.map((it) => [it])]);

  /** @param {string} clause */
  function isAboutCards(clause) {
    const isModel = models.some((it) =>
      [it.clause, it.name].some((name) => name.toLowerCase() === clause.toLowerCase()),
    );
    return isModel || /^(\d+\s*\S|gpus?\b|vram\b)/i.test(clause);
  }

  /**
   * The clauses that a control writes, with a test for those that they replace.
   * @type {(control: EventTarget | null) => [string[], (clause: string) => boolean]}
   */
  function partOf(control) {
    if (control === cores) return [[cores.value && `cpus >= ${cores.value}`], (it) => /^cpus\b/.test(it)];
    if (control === ram) return [[ram.value && `memory >= ${ram.value}`], (it) => /^memory\b/.test(it)];
    if (control === site) return [[site.value && `site = ${quoted(site.value)}`], (it) => /^site\b/.test(it)];
    if (control !== count && (model.value || vram.value)) count.value ||= "1";
    const cards = `${count.value === "1" ? "" : `${count.value} `}${model.value || "gpu: Gpu"}`;
    return [count.value ? [cards, vram.value && `vram >= ${vram.value}`] : [], isAboutCards];
  }

  /** @param {Event} event */
  function write({ target }) {
    const [written, isReplaced] = partOf(target);
    const kept = clausesOf(input.value).filter((clause) => !isReplaced(clause));
    input.value = [...kept, ...written].filter(Boolean).join(", ");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const element = fields(
    most > 0 && [
      field("Cards", count),
      field("Model", model),
      card_memory.length > 0 && field("Memory of each, at least", vram),
    ],
    cpus.length > 0 && field("CPUs, at least", cores),
    memory.length > 0 && field("Memory, at least", ram),
    sites.length > 1 && field("Site", site),
  );
  element.addEventListener("input", write);
  return element;
}

/**
 * @param {string} value
 * @param {string} placeholder
 */
export function goalInput(value, placeholder) {
  const input = h("input", { class: "mono", value, placeholder });
  const builder = outlet();
  let isOpen = false;
  function openOrClose() {
    isOpen = !isOpen;
    toggle.ariaExpanded = String(isOpen);
    builder.show(async (signal) => isOpen && builderFor(await call("GET /v1/hardware", {}, signal), input));
  }
  const toggle = Object.assign(button("Build a goal", "", openOrClose), { ariaExpanded: "false" });
  return { input, element: completing(input, goalWords), builder: builder.element, toggle, openOrClose };
}
