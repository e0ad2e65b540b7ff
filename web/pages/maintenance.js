// For an admin: the maintenance windows, and what is out of service.

import { call } from "../api.js";
import { change } from "../change.js";
import { button, field, fields, live } from "../controls.js";
import { code, facts, faint, h, heading, line, link, section, table } from "../dom.js";
import { drainButton } from "../draining.js";
import { counted, nodeName, period, some } from "../format.js";
import { goalInput } from "../goals/input.js";
import { prose, toast, warning } from "../messages.js";
import { nodeLink, stateOf } from "./nodes.js";

const MAX_NODES = 200;

/** @typedef {{ maintenance: Maintenance[], hit: Booking[], warnings: Failure[] }} Configured */

/** @type {(reply: Configured) => [string, Child]} */
function bookingsHit({ hit }) {
  /** @param {Booking} booking */
  const fate = ({ id, owner, problem, history, allocations }) => {
    const places = some(allocations.map(({ node, site }) => nodeName(node, site)).filter(Boolean));
    const change = history.at(-1)?.change === "restored" ? "is restored" : `moves${places && ` to ${places}`}`;
    return line(`${owner}’s booking ${id} `, problem ? ["is flagged: ", prose(problem)] : change);
  };
  return ["Bookings", hit.length > 0 ? hit.map(fate) : "None is affected"];
}

/** @param {Maintenance} window */
const closedBy = ({ goal, nodes }) => [goal ? code(goal) : "All", " ", faint(counted(nodes, "node"))];

function add() {
  const goal = goalInput("", "Such as: name = n1, or gpu: Hopper, or Node for all");
  const name = h("input", { placeholder: "driver upgrade" });
  const at = h("input", { placeholder: "now, or: saturday 8:00" });
  const duration = h("input", { value: "4h", size: 6 });
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    if (!goal.input.value.trim()) return { shows: "Say which nodes are to be closed." };
    const request = { goal: goal.input.value, name: name.value, at: at.value, duration: duration.value };
    /** @type {Matches} */
    const { matches } = await call("POST /v1/match", { goal: request.goal, limit: 8 }, signal);
    const names = matches.filter(({ degree }) => degree === "exact").map((it) => nodeName(it.name, it.site));
    /** @type {Configured} */
    const reply = await call("POST /v1/maintenance", { ...request, dry_run: true }, signal);
    const added = reply.maintenance.findLast((it) => it.name === (name.value || goal.input.value));
    const warnings = reply.warnings.map(warning);
    if (!added) return { shows: warnings };
    const shows = [
      facts([
        ["When", period(added)],
        ["Closes", `${counted(added.nodes, "node")} ${added.nodes > 0 ? `(${some(names, added.nodes)})` : ""}`],
        bookingsHit(reply),
      ]),
      warnings,
    ];
    const fixed = { ...request, at: added.start, until: added.end, duration: undefined };
    return {
      shows,
      verb: "Add it",
      isDestructive: reply.hit.length > 0,
      route: "POST /v1/maintenance",
      request: fixed,
    };
  }
  const controls = [
    field("Nodes", goal.element),
    fields(field("Name", name, "grow"), field("Start", at, "grow"), field("For", duration)),
  ];
  change({ title: "Add a maintenance window", controls, plan, done: () => toast("Added the maintenance.") });
}

/** @param {Maintenance} window */
function remove(window) {
  const { name, start, goal } = window;
  const request = { name, start, goal: goal ?? undefined };
  const route = "POST /v1/maintenance/removals";
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    /** @type {Configured} */
    const reply = await call(route, { ...request, dry_run: true }, signal);
    const shows = [
      h("p", {}, "It is taken out of the operator’s file, with any later times at which it repeats."),
      facts([["Next time", period(window)], ["Nodes", closedBy(window)], bookingsHit(reply)]),
    ];
    return { shows, verb: "Remove", isDestructive: true, route, request };
  }
  change({ title: `Remove ${name}?`, plan, done: () => toast(`Removed ${name}.`) });
}

/** @param {NodeStatus} node */
function troubleRows(node) {
  const name = nodeName(node.name, node.site);
  /** @type {(part: NodeStatus | CardStatus, gpu?: string) => Child[]} */
  const cells = (part, gpu) => [
    nodeLink(node),
    gpu,
    stateOf(part),
    part.state === "drained" && drainButton(part.state, name, gpu),
  ];
  const cards = node.gpus
    .filter(({ state }) => state !== "up" && state !== "sliced")
    .map((card) => cells(card, card.name));
  return node.state === "up" || node.state === "overloaded" ? cards : [cells(node), ...cards];
}

/** @type {Page} */
export function maintenance(_query, left) {
  const windows = live(left, async (signal) => {
    /** @type {{ maintenance: Maintenance[] }} */
    const { maintenance } = await call("GET /v1/maintenance", {}, signal);
    const cells = (/** @type {Maintenance} */ it) => [
      it.name,
      period(it),
      closedBy(it),
      button("Remove", "small", () => remove(it), `Remove ${it.name}`),
    ];
    return maintenance.length > 0
      ? table(["Name", "Next time", "Nodes", "Actions"], maintenance.map(cells))
      : faint("None is planned.");
  });
  const trouble = live(left, async (signal) => {
    /** @type {{ nodes: NodeStatus[], next?: number }} */
    const { nodes, next } = await call("GET /v1/nodes", { only: "out-of-service", limit: MAX_NODES }, signal);
    const rest = next ? link("Show all of them", "nodes", { only: "out-of-service" }) : null;
    return nodes.length > 0
      ? [table(["Node", "Card", "State", "Actions"], nodes.flatMap(troubleRows)), rest]
      : faint("All is in service.");
  });
  return [
    heading(
      "Maintenance",
      "Times at which nodes are closed, and what is drained or down.",
      button("Add a window", "primary", add),
    ),
    section("Windows", windows.element),
    section(
      "Out of service",
      trouble.element,
      faint("A node or a card is drained from ", link("its own page", "nodes"), "."),
    ),
  ];
}
