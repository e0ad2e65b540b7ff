// The tree of classes.

import { vocabulary } from "../api.js";
import { button, check, checkbox, debounced, field, fields, live, remember } from "../controls.js";
import { badge, card, code, empty, facts, faint, fill, h, heading, line, link, scroller } from "../dom.js";
import { counted } from "../format.js";
import { childrenOf, titleOf } from "../ontology/vocabulary.js";

const MAX_FOUND = 200;

/** @param {ClassEntry} entry The label, if it says more than the name. */
const gloss = ({ name, label }) => (label?.replace(/\W/g, "").toLowerCase() === name.toLowerCase() ? null : label);

/**
 * The classes that a search finds: first by the start of their titles, then anywhere in them, and then in comments.
 * @type {(classes: ClassEntry[], text: string) => ClassEntry[]}
 */
function found(classes, text) {
  /** @param {ClassEntry} entry */
  function closeness({ name, label, comment }) {
    const titles = [name, label ?? ""].map((it) => it.toLowerCase());
    const tests = [
      titles.includes(text),
      titles.some((it) => it.startsWith(text)),
      titles.some((it) => it.includes(text)),
    ];
    return [...tests, Boolean(comment?.toLowerCase().includes(text))].indexOf(true);
  }
  const groups = Map.groupBy(classes, closeness);
  return [0, 1, 2, 3].flatMap((rank) => groups.get(rank) ?? []);
}

/** @type {(entry: ClassEntry, classes: ClassEntry[], choose: (name: string) => void) => Child} */
function detailsOf(entry, classes, choose) {
  const { name, iri, comment, parents, inferred_parents = [], equivalents = [], definition, members } = entry;
  /** @param {string} other */
  function reference(other) {
    const known = classes.find((it) => it.name === other);
    return button(known ? titleOf(known) : other, "link", () => choose(other));
  }
  const parent = (/** @type {string} */ it) =>
    line(reference(it), inferred_parents.includes(it) && [" ", badge("near", "inferred")]);
  const query = `SELECT ?member { ?member a <${iri}> }`;
  return [
    h("h2", {}, titleOf(entry)),
    comment && h("p", {}, comment),
    facts([
      ["Label", titleOf(entry) === name && gloss(entry)],
      ["In a goal", code(name)],
      ["Defined as", definition && code(definition)],
      ["Kind of", parents.map(parent)],
      ["Same as", equivalents.map((it) => line(reference(it)))],
      [
        "Members",
        entry.unsatisfiable
          ? "It can have none"
          : members > 0
            ? link(members.toLocaleString(), "sparql", { query })
            : "None",
      ],
      ["IRI", code(iri)],
    ]),
  ];
}

/** @type {Page} */
export function classes(query, left) {
  const filter = h("input", { type: "search", placeholder: "A name, a label, or words of a comment" });
  const onlyUsed = checkbox();
  const opened = new Set(["Gpu", "NvidiaGpu"]);
  let chosen = query.get("class");

  const details = live(left, async () => {
    const all = (await vocabulary()).classes;
    const entry = all.find(({ name }) => name === chosen);
    return entry
      ? detailsOf(entry, all, choose)
      : empty("Choose a class", "Its meaning, its parents and its members show here.");
  });
  /** @param {string} name */
  async function choose(name) {
    chosen = name;
    remember("ontology", { class: name });
    await details.refresh();
    details.element.scrollIntoView({ block: "nearest" });
  }

  const tree = live(left, async () => {
    const all = (await vocabulary()).classes.filter((it) => it.members > 0 || !onlyUsed.checked);
    const children = childrenOf(all);
    /** @type {(a: ClassEntry, b: ClassEntry) => number} */
    const byTitle = (a, b) => titleOf(a).localeCompare(titleOf(b), undefined, { numeric: true });

    /**
     * A branch is drawn when it is opened.
     * @type {(entry: ClassEntry, parent?: string) => Child}
     */
    function item(entry, parent) {
      const { name, members, definition, inferred_parents = [] } = entry;
      const title = titleOf(entry);
      const below = children.get(name) ?? [];
      const branch = h("ul");
      const toggle = button("", "toggle", () => draw(!opened.has(name)), `Subclasses of ${title}`);
      /** @param {boolean} isOpen */
      function draw(isOpen) {
        if (isOpen) opened.add(name);
        else opened.delete(name);
        toggle.ariaExpanded = String(isOpen);
        fill(branch, isOpen && below.toSorted(byTitle).map((child) => item(child, name)));
      }
      draw(opened.has(name));
      const label = [
        button(title, "link plain", () => choose(name)),
        faint(title === name ? gloss(entry) : name),
        definition && badge("exact", "defined"),
        parent && inferred_parents.includes(parent) && badge("near", "inferred"),
        members > 0 && badge("general", members.toLocaleString()),
      ];
      return h(
        "li",
        {},
        h("div", { class: "entry" }, below.length > 0 ? toggle : h("span", { class: "toggle" }), label),
        branch,
      );
    }

    const text = filter.value.trim().toLowerCase();
    // Those that head a family come first, and of them the largest.
    const weight = (/** @type {ClassEntry} */ it) => (children.get(it.name)?.length ? 1 + it.members : 0);
    const roots = () =>
      all.filter(({ parents }) => parents.length === 0).sort((a, b) => weight(b) - weight(a) || byTitle(a, b));
    const matching = text ? found(all, text) : roots();
    const shown = text ? matching.slice(0, MAX_FOUND) : matching;
    if (shown.length === 0) return empty("No such class", link("Add it in a new source", "source"));
    const more =
      matching.length > shown.length &&
      faint(`${counted(matching.length - shown.length, "more class", "more classes")} match.`);
    return [
      scroller(
        "Classes",
        h(
          "ul",
          { class: "tree" },
          shown.map((entry) => item(entry)),
        ),
      ),
      more,
    ];
  });
  for (const control of [filter, onlyUsed]) control.addEventListener("input", debounced(tree.refresh));

  const browser = card(
    fields(field("Find a class", filter, "grow"), check("Only those in use", onlyUsed)),
    tree.element,
  );
  return [
    heading(
      "Classes",
      "What the site can have, and how many of each it does.",
      link("Extend the ontology", "source", {}, "button"),
    ),
    h("div", { class: "columns" }, browser, card(details.element)),
  ];
}
