// The class tree, and an editor for extensions.

import { call, forgetVocabulary, vocabulary } from "../api.js";
import {
  badge,
  button,
  card,
  check,
  debounced,
  draft,
  empty,
  faint,
  field,
  fill,
  h,
  heading,
  message,
  outlet,
  row,
  toast,
} from "../dom.js";
import { counted } from "../format.js";

const MAX_FOUND = 200;
const EXAMPLE = "# A new card takes one line.\nclass RTX7090 : NvidiaGpu\n";
/**
 * A branch is drawn when it is opened.
 * @type {(classes: ClassEntry[], filter: string, opened: Set<string>) => Child}
 */
function tree(classes, filter, opened) {
  const links = Map.groupBy(
    classes.flatMap((entry) => entry.parents.map((parent) => ({ parent, entry }))),
    (link) => link.parent,
  );
  /** @type {(entry: ClassEntry) => Child} */
  function item({ name, about, members }) {
    const label = [
      h("span", { title: about ?? undefined }, name),
      members > 0 && h("span", { class: "count" }, badge("general", members.toLocaleString())),
    ];
    const [below, branch] = [links.get(name)?.map((link) => link.entry), h("div", { class: "branch" })];
    if (!below) return h("div", { class: "leaf" }, label);
    const ontoggle = () => {
      if (element.open) opened.add(name);
      else opened.delete(name);
      fill(branch, element.open && below.map(item));
    };
    const element = h("details", { open: opened.has(name), ontoggle }, h("summary", {}, label), branch);
    return element;
  }
  const isShown = (/** @type {ClassEntry} */ it) =>
    filter ? `${it.name} ${it.about ?? ""}`.toLowerCase().includes(filter) : it.parents.length === 0;
  // Those that head a family come first, and of them the largest.
  const weight = (/** @type {ClassEntry} */ it) => (links.has(it.name) ? 1 + it.members : 0);
  const shown = classes
    .filter(isShown)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, filter ? MAX_FOUND : undefined);
  return shown.length > 0
    ? h("div", { class: "tree" }, shown.map(item))
    : empty("No such class", "You can add it with the editor.");
}

/** @type {(me: Identity, onLoad: () => void) => HTMLElement} */
function editor(me, onLoad) {
  const [name, text] = [
    draft("extension-name", h("input", { value: "extension.concepts", spellcheck: "false" })),
    draft("extension", h("textarea", { rows: 12, spellcheck: "false" }, EXAMPLE)),
  ];
  const [report, request] = [outlet(), () => ({ files: [{ path: name.value, text: text.value }] })];
  const load = button("Load", "primary", async () => {
    await call("POST /v1/sources", request());
    toast(`Loaded ${name.value}.`);
    reset();
    onLoad();
  });
  function reset() {
    fill(load, "Load").disabled = true;
    report.show(() => null);
  }
  const checkText = () =>
    report.show(async (signal) => {
      /** @type {Loaded} */
      const { sources, warnings, verdict } = await call("POST /v1/check", request(), signal);
      const { added = 0, removed = 0, rules = 0 } = sources[0] ?? {};
      load.disabled = verdict?.mistakes !== 0 || sources.length === 0 || me.role === "user";
      const effect = `It adds ${counted(added, "triple")}${rules ? `, has ${counted(rules, "rule")}` : ""}.`;
      const loss = `This replaces \`${sources[0]?.name}\`, and takes away ${counted(removed, "triple")} that it has now.`;
      fill(load, removed > 0 ? "Replace" : "Load");
      return [
        verdict?.passed && message({ code: "", message: "No mistakes found.", help: effect }, "exact"),
        removed > 0 &&
          message({ code: "", message: loss, help: "To keep both, give this one another file name." }, "warning"),
        warnings.map((it) => message(it, "warning")),
      ];
    });
  for (const control of [name, text]) control.addEventListener("input", reset);
  reset();
  const advice = me.role === "user" ? "Only a provider or an admin can load it." : "It can be loaded once it checks.";
  const controls = [field("File name: .concepts, .ttl or .rules", name), field("Text", text)];
  return card(
    h("h2", {}, "Extend it"),
    controls,
    row(button("Check", "", checkText), load, faint(advice)),
    report.element,
  );
}

/** @type {Page} */
export function ontology(_query, _left, me) {
  const [filter, onlyUsed] = [
    h("input", { type: "search", "aria-label": "Find a class", placeholder: "Find a class" }),
    h("input", { type: "checkbox" }),
  ];
  const [classes, opened] = [outlet(), new Set(["Gpu", "NvidiaGpu"])];
  const draw = () =>
    classes.show(async () =>
      tree(
        (await vocabulary()).classes.filter((it) => it.members > 0 || !onlyUsed.checked),
        filter.value.trim().toLowerCase(),
        opened,
      ),
    );
  for (const control of [filter, onlyUsed]) control.addEventListener("input", debounced(draw));
  const onLoad = () => {
    forgetVocabulary();
    draw();
  };
  draw();
  const browser = card(
    h("h2", {}, "Classes"),
    row(h("div", { class: "grow" }, filter), check("Only those in use", onlyUsed)),
    classes.element,
  );
  return [
    heading("Ontology", "What the site can have, and how many of each it does."),
    h("div", { class: "columns" }, browser, editor(me, onLoad)),
  ];
}
