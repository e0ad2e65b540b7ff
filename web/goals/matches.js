// Matches as a table, and why one is what it is.

import { call } from "../api.js";
import { button, dialog, outlet } from "../controls.js";
import { badge, code, faint, h, line, link, scroller, table } from "../dom.js";
import { bytes, nodeName } from "../format.js";

/** @param {Verdict} verdict */
function reasons({ clause, degree, remark, reason, evidence = [] }) {
  const proof = evidence.map(({ depth, fact, sources, rule }) =>
    h("div", {}, "  ".repeat(depth), fact, "  ", faint(rule ?? sources.join(", "))),
  );
  const details =
    proof.length > 0 &&
    h("details", {}, h("summary", { class: "faint" }, "Proof"), scroller("Proof", h("div", { class: "proof" }, proof)));
  return line(badge(degree), " ", code(clause), " ", faint(reason ?? remark), details);
}

/** @type {(goal: string, match: Match) => void} */
function explain(goal, { name, site, iri }) {
  const { element, show } = outlet();
  dialog(nodeName(name, site), element);
  show(async () => {
    /** @type {Match} */
    const { clauses } = await call("POST /v1/explain", { goal, node: iri });
    return clauses.length > 0 ? clauses.map(reasons) : faint("The goal has no clause that it could miss.");
  });
}

/** The headings of the cells that `hardwareCells` makes. */
export const HARDWARE = ["Cards", "CPUs", "Memory", "Processor", "System"];

/** @type {(summary: Summary) => Child[]} */
export const hardwareCells = ({ cpus, memory, parts }) => [parts.gpu, cpus, bytes(memory), parts.cpu, parts.os];

/** @type {(reply: Matches, goal: string) => HTMLElement} */
export function matchTable({ matches, subject }, goal) {
  const cells = (/** @type {Match} */ match) => {
    const { degree, clauses, summary } = match;
    const name = nodeName(match.name, match.site);
    const missed = clauses.filter((it) => it.degree !== "exact").map((it) => it.remark ?? it.clause);
    const isHere = !match.broker || match.broker === "local";
    return [
      isHere && subject === "node" ? link(name, "node", { name }) : [!isHere && `${match.broker}/`, name],
      badge(degree),
      summary.state && summary.state !== "up" && badge("plain", summary.state),
      ...hardwareCells(summary),
      summary.parts.input,
      summary.parts.output,
      [
        missed.length > 0 && faint(`${missed.join("; ")} `),
        isHere && button("Why?", "link", () => explain(goal, match), `Why ${name}?`),
      ],
    ];
  };
  return table(["Name", "Match", "State", ...HARDWARE, "Takes", "Gives", "Reasons"], matches.map(cells));
}
