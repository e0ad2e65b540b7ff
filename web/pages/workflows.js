// From what is had to what is wanted.

import { call } from "../api.js";
import { classesUnder, completing } from "../completion.js";
import {
  badge,
  button,
  card,
  download,
  empty,
  faint,
  field,
  fill,
  form,
  h,
  heading,
  message,
  outlet,
  remember,
  row,
} from "../dom.js";
import { counted, duration } from "../format.js";
import { graph } from "../graph.js";
import { offerPanel } from "../offers.js";

/** @type {import("../completion.js").Source} */
const types = (_before, words) => classesUnder(words, []);

/** @type {(workflow: Workflow, title: string, actions: Child[], canBook: boolean) => HTMLElement} */
function shown(workflow, title, actions, canBook) {
  const { steps, layers, reliability } = workflow;
  const facts = [
    counted(steps.length, "step"),
    counted(layers, "layer"),
    reliability !== null && `${Math.round(100 * reliability)}% reliable`,
    workflow.duration && duration(workflow.duration),
  ];
  const others = steps
    .filter((step) => step.choices.length > 0)
    .map(({ name, choices }) => {
      const rest = choices.length > 6 ? `, or ${choices.length - 6} more` : "";
      return h("p", { class: "faint" }, `Instead of ${name}: ${choices.slice(0, 6).join(", ")}${rest}`);
    });
  const doubts = [...workflow.unused.map((name) => `It does not use ${name}.`), ...(workflow.warnings ?? [])];
  const warnings = doubts.map((text) => message({ code: "", message: text }, "warning"));
  const booking = h("div", { class: "stack" });
  const book = canBook && button("Book it", "small", () => fill(booking, offerPanel(() => ({ workflow })).element));
  const summary = h(
    "div",
    { class: "row grow" },
    h("h2", {}, title),
    facts.map((fact) => fact && badge("plain", fact)),
  );
  return card(row(summary, actions, book), warnings, h("div", { class: "scroll" }, graph(workflow)), others, booking);
}

/** @type {Page} */
export function workflows(query) {
  const have = h("input", {
    class: "mono",
    value: query.get("have") ?? "",
    placeholder: "nothing, to see what could come last",
    autofocus: true,
  });
  const mayUse = h("input", { class: "mono", value: query.get("may_use") ?? "", placeholder: "need not be used" });
  const want = h("input", { class: "mono", value: query.get("want") ?? "", required: true });
  const minimize = h("select", {}, h("option", {}, "steps"), h("option", {}, "layers"));
  const [results, list] = [
    outlet(),
    (/** @type {string} */ text) =>
      text
        .split(",")
        .map((it) => it.trim())
        .filter(Boolean),
  ];

  const compose = () =>
    results.show(async (signal) => {
      remember("workflows", { have: have.value, may_use: mayUse.value, want: want.value });
      const request = {
        have: list(have.value),
        may_use: list(mayUse.value),
        want: list(want.value),
        minimize: minimize.value,
      };
      /** @type {Workflows} */
      const reply = await call("POST /v1/compose", request, signal);
      const missing = reply.missing.map((it) => h("div", {}, `${it.needed_by} would need `, h("code", {}, it.class)));
      const leftOut = reply.left_out.map(({ reason, count, examples }) =>
        h("p", { class: "faint" }, `Left out ${counted(count, "tool")}, such as ${examples[0]}: ${reason}.`),
      );
      if (reply.workflows.length === 0) return card(empty("There is no such workflow", reply.reason, missing), leftOut);
      const save = (/** @type {string} */ format) => async () => {
        /** @type {{ document: string }} */
        const exported = await call("POST /v1/compose", { ...request, format });
        download(`workflow.${format}`, exported.document);
      };
      const exports = reply.suggested
        ? []
        : ["cwl", "dot"].map((format) => button(`Save ${format.toUpperCase()}`, "small", save(format)));
      const title = (/** @type {number} */ at) =>
        reply.suggested ? "It could end with" : at === 0 ? "Best" : `Alternative ${at}`;
      return [
        !reply.complete &&
          message({ code: "", message: "The search ran out of budget. This is the best so far." }, "warning"),
        reply.workflows.map((workflow, at) => shown(workflow, title(at), at === 0 ? exports : [], !reply.suggested)),
        leftOut,
        reply.note && h("p", { class: "faint" }, reply.note),
      ];
    });
  if (want.value) compose();
  else
    results.show(() =>
      card(empty("Name the data at both ends", "The shortest chains of the site’s tools between them are drawn here.")),
    );
  const controls = [
    field("I have", completing(have, types), "grow"),
    field("Also at hand", completing(mayUse, types), "grow"),
    field("I want", completing(want, types), "grow"),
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
