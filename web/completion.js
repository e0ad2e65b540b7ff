// A text box that completes the word at the caret from the ontology.

import { vocabulary } from "./api.js";
import { faint, fill, h } from "./dom.js";

const MAX_OPTIONS = 30;
const KEYWORDS = ["prefer", "not", "or", "flex"];

/** @typedef {{ name: string, text: string, about: string }} Option */
/** @typedef {(before: string, words: Vocabulary) => Option[]} Source */

/**
 * Those at or below one of `roots`, the ones that the site has first.
 * @type {(words: Vocabulary, roots: string[]) => Option[]}
 */
export function classesUnder({ classes }, roots) {
  const byName = new Map(classes.map((entry) => [entry.name, entry]));
  /** @type {(name: string) => boolean} */
  const isUnder = (name) => roots.includes(name) || (byName.get(name)?.parents.some(isUnder) ?? false);
  const found = classes
    .filter(({ name }) => roots.length === 0 || isUnder(name))
    .sort((a, b) => Number(b.members > 0) - Number(a.members > 0));
  return found.map(({ name, about, parents, members }) => ({
    name,
    text: name,
    about: [members > 0 && `${members} here`, about ?? parents.join(", ")].filter(Boolean).join(" · "),
  }));
}

/** @type {Source} */
export function goalWords(before, words) {
  const role = words.properties.find(({ name }) => name === before.match(/(\w+)\s*:\s*$/)?.[1]);
  if (role) return classesUnder(words, role.ranges);
  if (/[<>=]\s*$/.test(before)) return [];
  const properties = words.properties.map(({ name, part, about }) => ({
    name,
    text: name + (part ? ": " : " "),
    about: about ?? "",
  }));
  return [
    ...properties,
    ...KEYWORDS.map((name) => ({ name, text: `${name} `, about: "" })),
    ...classesUnder(words, ["Node", "Activity"]),
  ];
}

let lists = 0;

/**
 * Arrows choose, Enter takes the choice, Tab takes it or the first, and Escape closes the list.
 * @param {HTMLInputElement} input
 * @param {Source} source
 */
export function completing(input, source) {
  const list = h("div", { id: `options-${++lists}`, class: "options", role: "listbox", tabindex: -1, hidden: true });
  Object.assign(input, {
    role: "combobox",
    autocomplete: "off",
    spellcheck: false,
    ariaAutoComplete: "list",
    ariaExpanded: "false",
  });
  input.setAttribute("aria-controls", list.id);
  let [options, chosen, start] = [/** @type {Option[]} */ ([]), -1, 0];

  /** @type {(shown: Option[], choice: number) => void} */
  function show(shown, choice) {
    [options, chosen] = [shown, choice];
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
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @type {(option: Option, cause: Event) => void} */
  function take({ text }, cause) {
    cause.preventDefault();
    input.setRangeText(text, start, input.selectionStart ?? 0, "end");
    input.dispatchEvent(new Event("input"));
  }

  /** @param {boolean} isAsked */
  async function suggest(isAsked) {
    const words = await vocabulary().catch(() => ({ classes: [], properties: [] }));
    const typed = input.value.slice(0, input.selectionStart ?? 0);
    start = typed.search(/[\p{L}\p{N}_]*$/u);
    const [before, word] = [typed.slice(0, start), typed.slice(start).toLowerCase()];
    const isWanted = document.activeElement === input && (isAsked || /^\p{L}/u.test(word) || /: $/.test(typed));
    const all = isWanted ? source(before, words) : [];
    const leading = all.filter(({ name }) => name.toLowerCase().startsWith(word));
    const others = all.filter(
      ({ name, about }) =>
        word.length > 2 && !name.toLowerCase().startsWith(word) && `${name} ${about}`.toLowerCase().includes(word),
    );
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
    } else if (!list.hidden && ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && chosen >= 0))) {
      take(options[Math.max(chosen, 0)], event);
    } else if (event.key === "Escape" || event.key === "Enter") {
      show([], -1);
    }
  });
  return h("div", { class: "completing" }, input, list);
}
