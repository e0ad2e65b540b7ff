// The site's nodes, a page at a time.

import { call, news } from "../api.js";
import { completing, goalWords } from "../completion.js";
import { button, card, debounced, empty, faint, h, heading, outlet, remember, row } from "../dom.js";
import { counted } from "../format.js";
import { matchTable, noNodes } from "../matches.js";

const PAGE = 50;

/** @type {Page} */
export function nodes(query, left) {
  const input = h("input", {
    class: "mono",
    "aria-label": "Filter",
    placeholder: "Filter by a goal, such as site = lyon, gpu: Gpu",
    value: query.get("goal") ?? "",
  });
  const list = outlet();
  let offset = 0;

  /** @type {(from: number) => Promise<void>} */
  function turnTo(from) {
    offset = from;
    return list.show(async (signal) => {
      /** @type {Matches} */
      const reply = await call("POST /v1/match", { goal: input.value.trim() || "Node", limit: PAGE, offset }, signal);
      const [shown, total] = [reply.matches.filter((it) => it.degree === "exact"), reply.counts.exact];
      if (reply.known === 0) return noNodes();
      if (total === 0)
        return empty(
          "No node meets this filter",
          h("a", { href: `#find?${new URLSearchParams({ goal: input.value })}` }, "See what comes nearest"),
        );
      const range = total > PAGE ? `${offset + 1} to ${offset + shown.length} of ` : "";
      return [
        matchTable(shown),
        row(
          h("span", { class: "grow" }, faint(range + counted(total, "node"))),
          offset > 0 && button("Previous", "small", () => turnTo(offset - PAGE), "Previous"),
          offset + PAGE < total && button("Next", "small", () => turnTo(offset + PAGE), "Next"),
        ),
      ];
    });
  }
  const change = () => {
    remember("nodes", { goal: input.value });
    turnTo(0);
  };
  input.addEventListener("input", debounced(change));
  news.addEventListener("change", () => turnTo(offset), { signal: left });
  turnTo(0);
  return [
    heading("Nodes", "The site’s machines, and the state that each is in."),
    card(completing(input, goalWords), list.element),
  ];
}
