// For an admin: the nodes that agents report on, what fails there, and the tools that they have installed.

import { allOf, call } from "../api.js";
import { live, pager } from "../controls.js";
import { badge, card, empty, faint, heading, line, link, section, table } from "../dom.js";
import { moment } from "../format.js";
import { prose } from "../messages.js";
import { lastReport } from "./node.js";
import { nodeLink, stateOf } from "./nodes.js";

const PAGE = 50;
const REFRESH_TIME = 15_000;

/** @param {NodeStatus} node */
function cells(node) {
  const read = node.gpus.filter(({ utilization }) => utilization !== null);
  const loads = read.map(({ utilization }) => `${Math.round(utilization ?? 0)}%`).join(" ");
  const problems = [...node.faults, ...node.disagreements].map((text) => line(prose(text)));
  return [nodeLink(node), stateOf(node), lastReport(node.age), node.values.load?.toFixed(1), loads, problems];
}

/** @param {Deployment} it */
const deploymentCells = ({ activity, version, node, state, expires, failure }) => [
  activity,
  version,
  link(node, "node", { name: node }),
  [badge({ deployed: "up", failed: "none" }[state] ?? "warning", state), failure && line(faint(prose(failure)))],
  expires && moment(expires),
];

/** @type {Page} */
export function agents(_query, left) {
  let offset = 0;
  const reporting = live(left, async (signal) => {
    /** @type {{ nodes: NodeStatus[], next?: number }} */
    const { nodes, next } = await call("GET /v1/nodes", { only: "reporting", limit: PAGE, offset }, signal);
    if (nodes.length === 0)
      return empty(
        "No agent has reported",
        "An agent on a node tells of its cards’ use, and runs work there. ",
        link("Make a token for one", "people"),
      );
    return [
      table(["Node", "State", "Last report", "Load", "Cards’ load", "Problems"], nodes.map(cells)),
      pager(`Nodes ${offset + 1} to ${offset + nodes.length}`, { offset, size: PAGE, next }, turnTo),
    ];
  });
  /** @param {number} next */
  function turnTo(next) {
    offset = next;
    reporting.refresh();
  }
  const tools = live(left, async (signal) => {
    /** @type {Deployment[]} */
    const all = await allOf("GET /v1/deployments", "deployments", {}, signal);
    return all.length > 0
      ? table(["Tool", "Version", "Node", "State", "Expires"], all.map(deploymentCells))
      : faint("None.");
  });
  // A report is no event.
  const timer = setInterval(() => document.hidden || reporting.refresh(), REFRESH_TIME);
  left.addEventListener("abort", () => clearInterval(timer));
  return [
    heading("Agents", "What the nodes say of themselves."),
    card(reporting.element),
    section("Deployed tools", tools.element),
  ];
}
