// From a goal to its matches, and on to offers.

import { call, news } from "../api.js";
import { completing, goalWords } from "../completion.js";
import {
  badge,
  button,
  card,
  debounced,
  empty,
  faint,
  h,
  heading,
  message,
  outlet,
  remember,
  row,
  table,
} from "../dom.js";
import { counted } from "../format.js";
import { matchTable, noNodes } from "../matches.js";
import { offerPanel } from "../offers.js";

const EXAMPLES = [
  "2 gpu: NvidiaGpu { memory >= 40GB }",
  "cpus >= 32, memory >= 256GiB, os: Linux",
  "4 gpu: Hopper flex 5",
  "gpu: Gpu, prefer gpu: Ampere",
];
const PAGE = 8;

/** @type {(diagnosis: Diagnosis, use: (goal: string) => void) => Child} */
function advice({ impossible, clauses, conflict, suggestions }, use) {
  if (impossible) return empty("No machine could meet this goal", impossible);
  const counts = clauses.map(({ clause, matches }) =>
    badge(conflict.includes(clause) ? "none" : "plain", `${clause} · ${matches}`),
  );
  const rows = suggestions.map(({ change, goal, matches }) => [
    change,
    matches,
    button(h("code", {}, goal), "link", () => use(goal)),
  ]);
  return [
    h("p", {}, conflict.length > 1 ? "Nothing meets the marked clauses together." : "Nothing meets this goal exactly."),
    row(faint("On its own, each is met by"), counts),
    rows.length > 0 && table(["Nearest that works", "Matches", "Goal"], rows),
  ];
}

/** @type {Page} */
export function find(query, left) {
  const input = h("input", {
    class: "goal",
    "aria-label": "Goal",
    placeholder: "What do you need? Start typing: gpu, cpus, memory, os…",
    value: query.get("goal") ?? "",
    autofocus: true,
  });
  const [goal, results] = [() => input.value.trim() || "Node", outlet()];
  const offers = offerPanel(() => ({ goal: goal() }));
  let limit = PAGE;

  const search = () =>
    results.show(async (signal) => {
      /** @type {Matches} */
      const reply = await call("POST /v1/match", { goal: goal(), limit }, signal);
      if (reply.known === 0 && reply.subject === "node") return card(noNodes());
      const counts = Object.entries(reply.counts).filter(([, count]) => count > 0);
      const more = counts.reduce((sum, [, count]) => sum + count, -reply.matches.length);
      const showMore = () => {
        limit *= 4;
        return search();
      };
      const known =
        reply.subject === "node" ? counted(reply.known, "node") : counted(reply.known, "activity", "activities");
      return card(
        row(
          h("h2", {}, "Matches"),
          counts.map(([degree, count]) => badge(degree, `${count} ${degree}`)),
          faint(`of ${known}, for `, h("code", {}, reply.goal)),
        ),
        reply.warnings.map((warning) => message(warning, "warning")),
        reply.diagnosis && advice(reply.diagnosis, use),
        reply.matches.length > 0 && matchTable(reply.matches, goal()),
        more > 0 && row(button(`Show more of the other ${more.toLocaleString()}`, "small", showMore, "Show more")),
      );
    });
  function change() {
    limit = PAGE;
    remember("find", { goal: input.value });
    search();
  }
  /** @param {string} text */
  function use(text) {
    input.value = text;
    offers.clear();
    change();
  }
  input.addEventListener("input", offers.clear);
  input.addEventListener("input", debounced(change));
  news.addEventListener("change", search, { signal: left });
  search();
  return [
    heading("Find and book", "Describe one machine. Commas mean “and”; or, not, prefer and flex work too."),
    card(
      completing(input, goalWords),
      row(
        faint("Try"),
        EXAMPLES.map((text) => button(text, "chip", () => use(text))),
      ),
    ),
    results.element,
    offers.element,
  ];
}
