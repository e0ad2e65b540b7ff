// Matches as a table, and why one is what it is.

import { call } from "./api.js";
import { badge, button, dialog, empty, faint, h, outlet, table } from "./dom.js";
import { bytes, nodeName } from "./format.js";

export const noNodes = () =>
  empty(
    "No nodes are described yet",
    "Import an inventory, for example with ",
    h("code", {}, "gridmatch import local"),
    ".",
  );

/** @param {Verdict} verdict */
function reasons({ clause, degree, remark, reason, evidence = [] }) {
  const proof = evidence.map(({ depth, fact, sources, rule }) =>
    h("div", {}, "  ".repeat(depth), fact, "  ", faint(rule ?? sources.join(", "))),
  );
  const details =
    proof.length > 0 &&
    h("details", {}, h("summary", { class: "faint" }, "Proof"), h("div", { class: "proof scroll" }, proof));
  return h("div", {}, badge(degree), " ", h("code", {}, clause), " ", faint(reason ?? remark), details);
}

/** @type {(goal: string, match: Match) => void} */
function explain(goal, { name, site, iri }) {
  const { element, show } = outlet();
  dialog(nodeName(name, site), () => element);
  show(async () => {
    /** @type {Match} */
    const { clauses } = await call("POST /v1/explain", { goal, node: iri });
    return clauses.length > 0 ? clauses.map(reasons) : faint("The goal has no clause that it could miss.");
  });
}

/**
 * With a `goal`, each has its degree and its reasons.
 * @param {Match[]} matches
 * @param {string} [goal]
 */
export function matchTable(matches, goal) {
  const cells = (/** @type {Match} */ match) => {
    const { name, site, degree, clauses, summary } = match;
    const { gpu, cpu, os, input, output } = summary.parts;
    const missed = clauses.filter((it) => it.degree !== "exact").map((it) => it.remark ?? it.clause);
    const state = (summary.state ?? "up") === "up" ? !goal && badge("up") : badge("none", summary.state ?? "");
    const why = goal && [
      missed.length > 0 && faint(`${missed.join("; ")} `),
      button("Why?", "link", () => explain(goal, match), `Why ${name}?`),
    ];
    return [
      h("strong", { class: "tight" }, name),
      site,
      goal && badge(degree),
      state,
      gpu,
      summary.cpus,
      bytes(summary.memory),
      cpu,
      os,
      input,
      output,
      why,
    ];
  };
  return table(
    ["Name", "Site", "Match", "State", "GPUs", "CPUs", "Memory", "Processor", "System", "Takes", "Gives", "Reasons"],
    matches.map(cells),
  );
}
