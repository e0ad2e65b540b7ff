// The site's nodes, a page at a time.

import { call } from "../api.js";
import { debounced, field, fields, live, pager, remember, select } from "../controls.js";
import { badge, card, empty, faint, h, heading, line, link, table } from "../dom.js";
import { nodeName } from "../format.js";
import { goalInput } from "../goals/input.js";
import { HARDWARE, hardwareCells } from "../goals/matches.js";
import { noNodes } from "./import.js";

const PAGE = 50;

/** @param {{ name: string, site: string | null }} node */
export const nodeLink = ({ name, site }) => link(nodeName(name, site), "node", { name: nodeName(name, site) });

/** @param {{ state: string, reason: string | null }} part */
export const stateOf = ({ state, reason }) => [
  badge({ up: "up", sliced: "plain", overloaded: "warning" }[state] ?? "none", state),
  reason && line(faint(reason)),
];

/** @param {NodeStatus} node */
function cells(node) {
  const { gpus, unbooked_gpus, disagreements, faults } = node;
  const out = gpus.filter(({ state }) => state !== "up" && state !== "sliced");
  const remarks = [
    ...out.map(({ name, state }) => `${name} is ${state}`),
    disagreements.length > 0 && "Sources disagree",
    faults.length > 0 && "Something fails on it",
  ];
  return [
    nodeLink(node),
    [stateOf(node), remarks.map((text) => text && line(faint(text)))],
    ...hardwareCells(node.summary),
    unbooked_gpus,
  ];
}

/** @type {Page} */
export function nodes(query, left, me) {
  const name = h("input", {
    type: "search",
    value: query.get("name") ?? "",
    placeholder: "Part of a name",
    autofocus: true,
  });
  const goal = goalInput(query.get("goal") ?? "", "Such as: site = lyon, gpu: Gpu");
  const only = select(
    [
      ["", "All"],
      ["out-of-service", "Out of service"],
      ["reporting", "With an agent"],
    ],
    query.get("only"),
  );
  const filter = () => ({ name: name.value.trim(), goal: goal.input.value.trim(), only: only.value });
  let offset = 0;

  const list = live(left, async (signal) => {
    /** @type {{ nodes: NodeStatus[], next?: number }} */
    const { nodes, next } = await call("GET /v1/nodes", { ...filter(), limit: PAGE, offset }, signal);
    if (nodes.length === 0 && !Object.values(filter()).some(Boolean)) return noNodes(me);
    if (nodes.length === 0)
      return empty("No node fits", filter().goal && link("See what comes nearest", "find", { goal: filter().goal }));
    return [
      table(["Name", "State", ...HARDWARE, "Unbooked cards"], nodes.map(cells)),
      pager(
        `Nodes ${offset + 1} to ${offset + nodes.length}${next ? "" : ` of ${offset + nodes.length}`}`,
        { offset, size: PAGE, next },
        turnTo,
      ),
    ];
  });
  /** @param {number} next */
  function turnTo(next) {
    offset = next;
    remember("nodes", filter());
    list.refresh();
  }
  for (const control of [name, goal.input, only])
    control.addEventListener(
      "input",
      debounced(() => turnTo(0)),
    );
  return [
    heading(
      "Nodes",
      "The site’s machines, and the state that each is in.",
      me.role !== "user" && link("Import an inventory", "import", {}, "button"),
    ),
    card(
      fields(field("Name", name), field("Goal", goal.element, "grow"), field("Show", only), goal.toggle),
      goal.builder,
      list.element,
    ),
  ];
}
