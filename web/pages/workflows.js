// From what is had to what is wanted.

import { call } from "../api.js";
import { offerPanel } from "../booking/offers.js";
import { button, field, form, outlet, remember, select } from "../controls.js";
import { badge, card, code, download, empty, faint, fill, h, heading, line, row, scroller, stack } from "../dom.js";
import { counted, duration, some } from "../format.js";
import { completing, dataWords } from "../goals/completion.js";
import { graph } from "../graph.js";
import { warning } from "../messages.js";

/** @param {string} text */
const remark = (text) => h("p", { class: "faint" }, text);

/** @param {HTMLInputElement} input */
const listIn = (input) =>
  input.value
    .split(",")
    .map((it) => it.trim())
    .filter(Boolean);

/** @type {(workflow: Workflow, format: string) => Promise<void>} */
async function save(workflow, format) {
  /** @type {{ path: string, text: string }} */
  const { path, text } = await call("POST /v1/workflows/export", { workflow, format });
  download(path, text);
}

/**
 * @param {Workflow} workflow
 * @param {string} title
 * @param {(() => HTMLElement) | null} booking Makes the form that books it. One that is only suggested has none.
 */
function shown(workflow, title, booking) {
  const { steps, layers, reliability, unused, warnings = [] } = workflow;
  const figures = [
    counted(steps.length, "step"),
    counted(layers, "layer"),
    reliability !== null && `${Math.round(100 * reliability)}% reliable`,
    workflow.duration && duration(workflow.duration),
  ];
  const unknown = [...new Set(steps.filter(({ command }) => !command).map(({ name }) => name))];
  const doubts = [
    unknown.length > 0 && `It cannot be run: no command is known for ${some(unknown)}.`,
    ...unused.map((name) => `It does not use ${name}.`),
    ...warnings,
  ];
  const panel = stack();
  const controls = booking && [
    ["CWL", "DOT"].map((format) =>
      button(`Save ${format}`, "small", () => save(workflow, format), `Save ${format}: ${title}`),
    ),
    button("Book it", "small", () => fill(panel, booking()), `Book it: ${title}`),
  ];
  return card(
    row(
      h(
        "div",
        { class: "row grow" },
        h("h2", {}, title),
        figures.map((it) => it && badge("plain", it)),
      ),
      controls,
    ),
    doubts.map((text) => text && warning(text)),
    scroller(`The graph of ${title}`, graph(workflow)),
    steps.map(({ name, choices }) => choices.length > 0 && remark(`Instead of ${name}: ${some(choices)}`)),
    panel,
  );
}

/** @type {Page} */
export function workflows(query, left, me) {
  /** @type {(key: string, placeholder: string) => HTMLInputElement} */
  const input = (key, placeholder) => h("input", { class: "mono", value: query.get(key) ?? "", placeholder });
  const have = Object.assign(input("have", "nothing, to see what could come last"), { autofocus: true });
  const mayUse = input("may_use", "need not be used");
  const want = Object.assign(input("want", ""), { required: true });
  const minimize = select([["steps"], ["layers"]]);
  const results = outlet();

  const compose = () =>
    results.show(async (signal) => {
      remember("workflows", { have: have.value, may_use: mayUse.value, want: want.value });
      const request = { have: listIn(have), may_use: listIn(mayUse), want: listIn(want), minimize: minimize.value };
      /** @type {Workflows} */
      const reply = await call("POST /v1/compose", request, signal);
      const missing = reply.missing.map((it) => line(`${it.needed_by} would need `, code(it.class)));
      const leftOut = reply.left_out.map(({ reason, count, examples }) =>
        remark(`Left out ${counted(count, "tool")}, such as ${examples[0]}: ${reason}.`),
      );
      const warnings = reply.warnings.map(warning);
      if (reply.workflows.length === 0)
        return card(warnings, empty("There is no such workflow", reply.reason, missing), leftOut);
      /** @type {(workflow: Workflow, at: number) => Child} */
      function drawn(workflow, at) {
        if (reply.suggested) return shown(workflow, `Last step ${at + 1}`, null);
        const booking = () => offerPanel({ subject: () => ({ workflow }), left, me }).element;
        return shown(workflow, at === 0 ? "Best" : `Alternative ${at}`, booking);
      }
      return [
        warnings,
        !reply.complete && warning("The search ran out of budget. This is the best so far."),
        reply.workflows.map(drawn),
        leftOut,
        reply.note && remark(reply.note),
      ];
    });
  if (want.value) compose();
  else
    results.show(() =>
      card(empty("Name the data at both ends", "The shortest chains of the site’s tools between them are drawn here.")),
    );
  const controls = [
    field("I have", completing(have, dataWords), "grow"),
    field("Also at hand", completing(mayUse, dataWords), "grow"),
    field("I want", completing(want, dataWords), "grow"),
    field("Fewest", minimize),
  ];
  return [
    heading("Workflows", "Chain tools from the data that you have to the data that you want."),
    card(
      form("fields", compose, controls, h("button", { class: "primary" }, "Compose")),
      faint("Put commas between data, and + between a type and its format."),
    ),
    results.element,
  ];
}
