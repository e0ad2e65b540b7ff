// One source's text: to read, to check, and to load without overwriting someone else's change.

import { call, documentAt, hasCode, NO_VERSION, Refusal } from "../api.js";
import { change } from "../change.js";
import { button, field, fields, outlet } from "../controls.js";
import { address, card, download, faint, h, heading, line, row } from "../dom.js";
import { dropDraft, keepDraft, readDraft } from "../drafts.js";
import { message, toast, warning } from "../messages.js";
import { difference, whatFollows } from "../ontology/consequences.js";
import { textEditor } from "../ontology/editor.js";
import { mayChange, remove } from "./sources.js";

const EXAMPLE = "# A new card takes one line.\nclass RTX7090 : NvidiaGpu\n";
/** The kinds of source that are loaded from a text. Any other is shown as triples, and cannot be edited. */
const WRITTEN = ["rdf", "concepts", "rules"];

/**
 * What is being edited. `base` is the version that the author has seen, and that alone may be replaced.
 * @typedef {{ path: string, text: string, base?: string }} Draft
 */

/** @type {(name: string, signal: AbortSignal) => Promise<{ text: string, isOriginal: boolean }>} */
async function textOf(source, signal) {
  try {
    return { text: await documentAt("GET /v1/export", { source, original: true }, signal), isOriginal: true };
  } catch (error) {
    if (!hasCode(error, "not-found")) throw error;
    return { text: await documentAt("GET /v1/export", { source }, signal), isOriginal: false };
  }
}

/**
 * @param {Draft} draft
 * @param {Source | undefined} opened The source that was opened, unless the text is a new one.
 * @param {Identity} me
 */
function editorFor(draft, opened, me) {
  const key = `source-${opened?.name ?? ""}`;
  const { text, mark, goTo, element } = textEditor();
  const path = h("input", { value: draft.path, spellcheck: "false" });
  const file = h("input", { type: "file" });
  const report = outlet();
  text.value = draft.text;

  function keep() {
    Object.assign(draft, { path: path.value, text: text.value });
    keepDraft(key, JSON.stringify(draft));
  }
  function edited() {
    keep();
    report.show(() => null);
  }
  function renamed() {
    draft.base = undefined;
    edited();
  }
  text.addEventListener("input", edited);
  path.addEventListener("input", renamed);
  file.addEventListener("change", () =>
    report.show(async () => {
      const [chosen] = file.files ?? [];
      const bytes = await chosen.arrayBuffer();
      const notText = () =>
        Promise.reject(new Refusal({ code: "bad-value", message: `${chosen.name} is not text in UTF-8.` }));
      text.value = await (async () => new TextDecoder("utf-8", { fatal: true }).decode(bytes))().catch(notText);
      if (!opened) Object.assign(draft, { base: undefined, path: Object.assign(path, { value: chosen.name }).value });
      keep();
      return null;
    }),
  );

  const name = () => opened?.name ?? path.value.trim();
  const request = () => ({ files: [{ path: path.value, text: text.value, origin: opened?.origin }], source: name() });

  /**
   * Tries the load, and compares it with what it would replace.
   * @type {(signal: AbortSignal) => Promise<Plan & { warnings: Failure[] }>}
   */
  async function plan(signal) {
    /** @type {Loaded} */
    const reply = await call("POST /v1/sources", { ...request(), if_version: draft.base, dry_run: true }, signal).catch(
      explain,
    );
    const earlier = reply.sources[0].earlier_version;
    draft.base = earlier ?? NO_VERSION;
    const replaced = earlier && [
      !opened &&
        warning({
          code: "conflict",
          message: `This replaces the source \`${name()}\`.`,
          help: "To keep both, give this one another file name.",
        }),
      difference((await textOf(name(), signal)).text, text.value),
    ];
    return {
      shows: [replaced, whatFollows(reply)],
      warnings: reply.warnings,
      verb: earlier ? "Replace" : "Load",
      isDestructive: Boolean(earlier) && !opened,
      route: "POST /v1/sources",
      request: { ...request(), if_version: draft.base },
    };
  }

  /** @type {(error: unknown) => Promise<never>} */
  async function explain(error) {
    if (hasCode(error, "forbidden") && error instanceof Refusal) {
      throw new Refusal({
        ...error.failure,
        help: "Load it as a new source, under a name of your own.",
        help_is_command: false,
      });
    }
    if (!hasCode(error, "conflict") || !draft.base) throw error;
    // The conflict may lie in the text itself, and not in the version.
    await call("POST /v1/sources", { ...request(), dry_run: true });
    throw new Refusal({
      code: "conflict",
      message: `Someone else has ${draft.base === NO_VERSION ? "made" : "changed or removed"} \`${name()}\` meanwhile. Nothing was overwritten.`,
      alternatives: [{ label: "Compare with what is there now", set: {} }],
    });
  }
  const forgetBase = () => Object.assign(draft, { base: undefined });

  /** @type {(finding: Failure, tone: string) => HTMLElement} */
  function located(finding, tone) {
    const { location } = finding;
    const element = message(finding, tone, () => forgetBase() && check());
    if (location?.file === path.value)
      element.append(line(button(`Go to line ${location.line}`, "link", () => goTo(location))));
    return element;
  }

  const check = () =>
    report.show(async (signal) => {
      try {
        /** @type {Loaded} */
        const { warnings, verdict } = await call("POST /v1/check", request(), signal);
        mark(warnings.filter(({ location }) => location?.file === path.value));
        const findings = warnings.map((finding) => located(finding, "warning"));
        if (me.role === "user") {
          const words = `${verdict?.passed ? "The text has no mistakes, but only" : "Only"} a provider or an admin can load it.`;
          return [warning(words), findings];
        }
        const { shows, isDestructive } = await plan(signal);
        return [
          verdict?.passed && !isDestructive && message({ message: "No mistakes found." }, "exact"),
          findings,
          shows,
        ];
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        mark([error.failure]);
        return located(error.failure, "error");
      }
    });

  function loaded() {
    dropDraft(key);
    toast(`Loaded ${name()}.`);
    location.hash = address("sources");
  }
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  const planWithWarnings = (signal) =>
    plan(signal).then((it) => ({ ...it, shows: [it.warnings.map(warning), it.shows] }));
  const load = () =>
    change({ title: `Load ${name()}?`, plan: planWithWarnings, apply: forgetBase, isTimeless: true, done: loaded });
  function discard() {
    dropDraft(key);
    dispatchEvent(new Event("hashchange"));
  }
  return card(
    fields(
      !opened && field("File name: .concepts, .ttl or .rules", path, "grow"),
      field("Take the text from a file", file),
    ),
    element,
    row(
      button("Check", "", check),
      me.role !== "user" && button(opened ? "Replace…" : "Load…", "primary", load),
      button("Save as a file", "", () => download(path.value, text.value)),
      opened && readDraft(key) && [faint("This has your unloaded changes."), button("Discard them", "link", discard)],
      opened &&
        mayChange(opened, me) &&
        button("Remove…", "", () => remove(opened, () => location.assign(address("sources")))),
    ),
    report.element,
  );
}

/** @type {(name: string, me: Identity, signal: AbortSignal) => Promise<Child>} */
async function openSource(name, me, signal) {
  // The version is read before the text. If a change comes between the two, a load is then refused.
  /** @type {{ sources: Source[] }} */
  const { sources } = await call("GET /v1/status", {}, signal);
  const opened = sources.find((it) => it.name === name);
  const kept = JSON.parse(readDraft(`source-${name}`) ?? "null");
  if (!opened) return [warning(`There is no source \`${name}\`.`), kept && card(h("pre", {}, kept.text))];
  const { text, isOriginal } = await textOf(name, signal);
  if (!WRITTEN.includes(opened.kind) || !isOriginal) {
    const { text: area, element } = textEditor();
    Object.assign(area, { value: text, readOnly: true });
    const why = isOriginal ? "It cannot be changed." : "These are its triples. It has no text of its own to edit.";
    return card(
      faint(why),
      element,
      row(button("Save as a file", "", () => download(isOriginal ? name.replace(/.*[:/]/, "") : `${name}.ttl`, text))),
    );
  }
  const fileName = (opened.origin ?? name).replace(/.*\//, "").replace(/\.gz$/, "");
  const path = opened.kind === "rdf" || fileName.endsWith(`.${opened.kind}`) ? fileName : `${fileName}.${opened.kind}`;
  return editorFor(kept ?? { path, text, base: opened.version ?? undefined }, opened, me);
}

/** @type {Page} */
export function source(query, _left, me) {
  const name = query.get("name");
  if (name) {
    const { element, show } = outlet();
    show((signal) => openSource(name, me, signal));
    return [heading(name, "Loading it again replaces the whole source."), element];
  }
  const added = query.get("add");
  /** @type {Draft} */
  const draft = JSON.parse(readDraft("source-") ?? "null") ?? {
    path: "extension.concepts",
    text: added ? "" : EXAMPLE,
  };
  if (added && !draft.text.includes(added)) draft.text += `${draft.text ? "\n" : ""}${added}\n`;
  return [
    heading("New source", "Classes, machines, tools or rules. Your text is kept in this browser until it is loaded."),
    editorFor(draft, undefined, me),
  ];
}
