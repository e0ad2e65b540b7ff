// One node: all that is known of it, which source says so, and its bookings.

import { call } from "../api.js";
import { bookingTable } from "../booking/list.js";
import { check, checkbox, live } from "../controls.js";
import { badge, card, code, facts, faint, h, heading, line, link, row, section, table } from "../dom.js";
import { drainButton } from "../draining.js";
import { bytes, duration, nodeName, quoted } from "../format.js";
import { HARDWARE, hardwareCells } from "../goals/matches.js";
import { warning } from "../messages.js";
import { stateOf } from "./nodes.js";

const MAX_BOOKINGS = 100;

/** @param {number | null} age */
export const lastReport = (age) => age !== null && (age < 90 ? `${age} s ago` : `${duration(age)} ago`);

/** @param {NodeFact} fact */
function factCells({ property, value, sources, overridden }) {
  const names = sources.map((name) => line(link(name, "source", { name })));
  return [
    code(property),
    overridden ? [h("del", {}, value), " ", badge("warning", "overridden")] : value,
    names.length > 0 ? names : faint("derived"),
  ];
}

/**
 * A table for each part. Parts of which the same is known share one.
 * @param {NodeFact[]} known
 */
function factTables(known) {
  const isOwnName = (/** @type {NodeFact} */ it) => it.property === "name" && it.value === it.part;
  const parts = [
    ...Map.groupBy(
      known.filter((it) => !isOwnName(it)),
      ({ part }) => part ?? "The node",
    ),
  ];
  const alike = Map.groupBy(parts, ([, own]) => JSON.stringify(own.map(({ part: _part, ...fact }) => fact)));
  return [...alike.values()].map((group) => [
    h("h3", {}, group.map(([part]) => part).join(", ")),
    h("div", { class: "even" }, table(["Property", "Value", "Source"], group[0][1].map(factCells))),
  ]);
}

/** @type {Page} */
export function node(query, left, me) {
  const asked = query.get("name") ?? "";
  const withDerived = checkbox();
  const mayDrain = me.role !== "user";

  const details = live(left, async (signal) => {
    /** @type {NodeStatus & { iri: string, facts: NodeFact[] }} */
    const it = await call(`GET /v1/nodes/${encodeURIComponent(asked)}`, {}, signal);
    const name = nodeName(it.name, it.site);
    /** @type {{ bookings: Booking[], next?: string }} */
    const { bookings, next } = await call("GET /v1/bookings", { node: name, limit: MAX_BOOKINGS }, signal);
    const goal = [`name = ${quoted(it.name)}`, it.site && `site = ${quoted(it.site)}`].filter(Boolean).join(", ");
    /** @param {CardStatus} card */
    const cardCells = (card) => [
      card.name,
      card.model,
      stateOf(card),
      card.utilization !== null && `${Math.round(card.utilization)}%`,
      bytes(card.used_memory),
      [...new Set(card.processes.map(({ login }) => login))].filter(Boolean).join(", "),
      mayDrain && drainButton(card.state, name, card.name),
    ];
    const hardware = hardwareCells(it.summary);
    const isShown = (/** @type {NodeFact} */ fact) =>
      withDerived.checked || fact.sources.length > 0 || fact.property === "class";
    return [
      card(
        facts([
          ["State", stateOf(it)],
          ...HARDWARE.map((title, at) => /** @type {[string, Child]} */ ([title, hardware[at]])),
          ["Last report", lastReport(it.age)],
          ["IRI", code(it.iri)],
        ]),
        it.faults.map(warning),
        row(
          link("Show on the timeline", "timeline", { goal }),
          link("Book it", "find", { goal }),
          mayDrain && drainButton(it.state, name),
        ),
      ),
      it.disagreements.length > 0 && section("Where sources disagree", it.disagreements.map(warning)),
      it.gpus.length > 0 &&
        section(
          "Cards",
          table(["Card", "Model", "State", "Load", "Memory in use", "Used by", "Actions"], it.gpus.map(cardCells)),
        ),
      section(
        "Bookings",
        bookings.length > 0 ? bookingTable(bookings, me) : faint("None."),
        next && faint("The timeline has the later ones."),
      ),
      card(
        row(h("h2", { class: "grow" }, "What is known"), check("Also derived values", withDerived)),
        factTables(it.facts.filter(isShown)),
      ),
    ];
  });
  withDerived.ariaLabel = "Also derived values";
  withDerived.addEventListener("input", details.refresh);
  return [heading(asked, "A node, as all its sources describe it."), details.element];
}
