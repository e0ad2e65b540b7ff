// From a goal to its matches, and on to offers.

import { call } from "../api.js";
import { offerPanel } from "../booking/offers.js";
import { button, debounced, field, live, remember } from "../controls.js";
import { badge, card, code, empty, faint, h, heading, row, table } from "../dom.js";
import { counted } from "../format.js";
import { goalInput } from "../goals/input.js";
import { matchTable } from "../goals/matches.js";
import { warning } from "../messages.js";
import { noNodes } from "./import.js";

const PAGE = 6;

/** @type {(diagnosis: Diagnosis, use: (goal: string) => void, askWith: Apply) => Child} */
function advice({ impossible, clauses, conflict, suggestions, spread }, use, askWith) {
  if (impossible) return empty("No machine could meet this goal", impossible);
  const counts = clauses.map(({ clause, matches }) =>
    badge(conflict.includes(clause) ? "none" : "plain", `${clause} · ${matches}`),
  );
  const rows = suggestions.map(({ change, goal, matches }) => [
    change,
    matches,
    button(code(goal), "link", () => use(goal)),
  ]);
  return [
    h("p", {}, conflict.length > 1 ? "Nothing meets the marked clauses together." : "Nothing meets this goal exactly."),
    row(faint("On its own, each is met by"), counts),
    spread &&
      row(
        "Several nodes have that many between them.",
        button("Book them over several nodes", "small", () => askWith(spread)),
      ),
    rows.length > 0 && table(["Nearest that works", "Matches", "Goal"], rows),
  ];
}

/** @type {Page} */
export function find(query, left, me) {
  const { input, element, builder, openOrClose } = goalInput(
    query.get("goal") ?? "",
    "Choose below, or type: 2 A100, cpus >= 16",
  );
  input.autofocus = true;
  openOrClose();
  const goal = () => input.value.trim() || "Node";
  const offers = offerPanel({ subject: () => ({ goal: goal() }), setGoal: use, left, me });
  if (query.has("minutes")) {
    const [at, cpus, note] = ["at", "cpus", "note"].map((key) => query.get(key));
    offers.apply({ at, duration: `${query.get("minutes")}m`, cpus, note });
    offers.more.open = true;
  }
  let limit = PAGE;

  const results = live(left, async (signal) => {
    /** @type {Matches} */
    const reply = await call("POST /v1/match", { goal: goal(), limit }, signal);
    const isAboutNodes = reply.subject === "node";
    if (reply.known === 0 && isAboutNodes) return card(noNodes(me));
    const counts = Object.entries(reply.counts).filter(([, count]) => count > 0);
    const more = counts.reduce((sum, [, count]) => sum + count, -reply.matches.length);
    function showMore() {
      limit *= 4;
      return results.refresh();
    }
    const known = isAboutNodes ? counted(reply.known, "node") : counted(reply.known, "activity", "activities");
    return card(
      row(
        h("h2", {}, "Matches"),
        counts.map(([degree, count]) => badge(degree, `${count} ${degree}`)),
        faint(`of ${known}, for `, code(reply.goal)),
      ),
      reply.warnings.map(warning),
      reply.diagnosis && advice(reply.diagnosis, use, offers.askWith),
      reply.matches.length > 0 && matchTable(reply, goal()),
      more > 0 &&
        row(button("Show more", "small", showMore, "Show more"), faint(`${more.toLocaleString()} are not shown`)),
    );
  });

  function search() {
    limit = PAGE;
    remember("find", { goal: input.value });
    results.refresh();
  }
  /** @param {string} text */
  function use(text) {
    input.value = text;
    offers.clear();
    search();
  }
  input.addEventListener("input", offers.clear);
  input.addEventListener("input", debounced(search));
  return [
    heading("Find and book", "Describe one machine. Commas mean “and”; or, not, prefer and flex work too."),
    card(field("Goal", element), builder),
    results.element,
    offers.element,
  ];
}
