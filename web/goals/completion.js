// A text box that completes the word at the caret from the ontology.

import { vocabulary } from "../api.js";
import { faint, fill, h } from "../dom.js";
import { quoted } from "../format.js";
import { childrenOf, titleOf } from "../ontology/vocabulary.js";

const MAX_OPTIONS = 30;
const KEYWORDS = ["prefer", "not", "or", "flex"];

/** @typedef {{ name: string, text: string, about: string, alias?: string }} Option */
/** @typedef {(before: string, words: Vocabulary) => Option[]} Source */

/**
 * The classes at or below one of `roots`, those that the site has first. A class whose name is only an id goes by its
 * label.
 * @param {Vocabulary} words
 * @param {string[]} roots With none, all classes count.
 * @param {(label: string) => string} spell How a label is written.
 * @returns {Option[]}
 */
function classesUnder({ classes }, roots, spell) {
  const children = childrenOf(classes);
  const under = new Set(roots);
  for (const name of under) for (const child of children.get(name) ?? []) under.add(child.name);
  const namesakes = Map.groupBy(classes, (entry) => titleOf(entry).toLowerCase());
  const found = classes.filter(({ name }) => roots.length === 0 || under.has(name));
  return found
    .sort((a, b) => Number(b.members > 0) - Number(a.members > 0))
    .map((entry) => {
      const { name, about, parents, members } = entry;
      const title = titleOf(entry);
      const isUsable = title !== name && namesakes.get(title.toLowerCase())?.length === 1 && !title.includes(",");
      const details = [members > 0 && `${members} here`, title !== name && name, about ?? parents.join(", ")];
      return {
        name: title,
        alias: name,
        text: isUsable ? spell(title) : name,
        about: details.filter(Boolean).join(" · "),
      };
    });
}

/** @type {Source} */
export const dataWords = (_before, words) => classesUnder(words, [], (label) => label);

/** @type {Source} */
export function goalWords(before, words) {
  const role = words.properties.find(({ name }) => name === before.match(/(\w+)\s*:\s*$/)?.[1]);
  if (role) return classesUnder(words, role.ranges, quoted);
  if (/[<>=]\s*$/.test(before)) return [];
  const properties = words.properties.map(({ name, part, about }) => ({
    name,
    text: name + (part ? ": " : " "),
    about: about ?? "",
  }));
  return [
    ...properties,
    ...KEYWORDS.map((name) => ({ name, text: `${name} `, about: "" })),
    ...classesUnder(words, ["Node", "Activity", "Gpu"], quoted),
  ];
}

/** @type {(option: Option, text: string) => boolean} */
const beginsWith = ({ name, alias }, text) =>
  [name, alias].some((it) => it?.toLowerCase().startsWith(text.toLowerCase()));

let lists = 0;

/**
 * Arrows choose, Enter takes the choice, Tab takes it or the first, and Escape closes the list.
 * @param {HTMLInputElement} input
 * @param {Source} source
 */
export function completing(input, source) {
  const list = h("div", {
    id: `options-${++lists}`,
    class: "options",
    role: "listbox",
    "aria-label": "Completions",
    tabindex: -1,
    hidden: true,
  });
  Object.assign(input, {
    role: "combobox",
    autocomplete: "off",
    spellcheck: false,
    ariaAutoComplete: "list",
    ariaExpanded: "false",
  });
  input.setAttribute("aria-controls", list.id);
  /** @type {Option[]} */
  let options = [];
  let chosen = -1;
  /** Where the text begins that an option replaces. */
  let start = 0;

  /** @type {(shown: Option[], choice: number) => void} */
  function show(shown, choice) {
    options = shown;
    chosen = choice;
    const item = (/** @type {Option} */ option, /** @type {number} */ at) => {
      const onmousedown = (/** @type {Event} */ event) => take(option, event);
      const props = {
        id: `${list.id}-${at}`,
        class: "option",
        role: "option",
        "aria-selected": String(at === chosen),
        onmousedown,
      };
      return h("div", props, h("code", {}, option.name), faint(option.about));
    };
    fill(list, options.map(item)).hidden = options.length === 0;
    input.ariaExpanded = String(!list.hidden);
    input.ariaActiveDescendantElement = list.children[chosen] ?? null;
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @type {(option: Option, cause: Event) => void} */
  function take({ text }, cause) {
    cause.preventDefault();
    input.setRangeText(text, start, input.selectionStart ?? 0, "end");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {boolean} isAsked */
  async function suggest(isAsked) {
    const words = await vocabulary().catch(() => ({ classes: [], properties: [] }));
    const typed = input.value.slice(0, input.selectionStart ?? 0);
    const lastWord = typed.search(/[\p{L}\p{N}_]*$/u);
    const isWanted = isAsked || /^\p{L}/u.test(typed.slice(lastWord)) || /: $/.test(typed);
    if (document.activeElement !== input || !isWanted) return show([], -1);
    // A label may have several words, so the longest run of words that begins one is completed.
    const phrase = typed.search(/[\p{L}\p{N}_ .-]*$/u);
    const starts = [...typed.slice(phrase).matchAll(/(?<=^| )\S/g)].map(({ index }) => phrase + index);
    /** @type {(at: number) => Option[]} */
    const leadingAt = (at) => source(typed.slice(0, at), words).filter((it) => beginsWith(it, typed.slice(at)));
    start = starts.slice(-6).find((at) => leadingAt(at).length > 0) ?? lastWord;
    const word = typed.slice(start).toLowerCase();
    const leading = leadingAt(start).sort(
      (a, b) => Number(b.name.toLowerCase() === word) - Number(a.name.toLowerCase() === word),
    );
    const mentions = (/** @type {Option} */ it) =>
      !beginsWith(it, word) && `${it.name} ${it.about}`.toLowerCase().includes(word);
    const others = word.length > 2 ? source(typed.slice(0, start), words).filter(mentions) : [];
    const isComplete = !isAsked && leading.some(({ text }) => text.toLowerCase() === word);
    show(isComplete ? [] : [...leading, ...others].slice(0, MAX_OPTIONS), -1);
  }

  input.addEventListener("input", () => suggest(false));
  input.addEventListener("blur", () => show([], -1));
  input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (list.hidden) suggest(true);
      else
        show(
          options,
          (event.key === "ArrowDown" ? chosen + 1 : Math.max(chosen, 0) - 1 + options.length) % options.length,
        );
    } else if (
      !list.hidden &&
      ((event.key === "Tab" && !event.shiftKey && start < (input.selectionStart ?? 0)) ||
        (event.key === "Enter" && chosen >= 0))
    ) {
      take(options[Math.max(chosen, 0)], event);
    } else if (event.key === "Escape" || event.key === "Enter") {
      show([], -1);
    }
  });
  return h("div", { class: "completing" }, input, list);
}
