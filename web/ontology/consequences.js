// What a change to the sources would lead to.

import { code, facts, faint, h, line, scroller } from "../dom.js";
import { counted, some } from "../format.js";
import { prose } from "../messages.js";

const MAX_CLASSES = 12;
const MAX_LINES = 300;

/** @param {MembershipChange} change */
function membership({ class: name, gains, loses, gained, lost }) {
  const words = [gains > 0 && `gains ${some(gained, gains)}`, loses > 0 && `loses ${some(lost, loses)}`];
  return line(code(name), " ", words.filter(Boolean).join(", and "));
}

/** @param {Consequences | undefined} consequences */
export function bookingsAffected(consequences) {
  return consequences?.bookings.map(({ id, owner, cause, moves_to }) =>
    line(
      `${owner}’s booking ${id} ${moves_to ? `moves to ${moves_to}` : "is flagged, with nowhere to go"} `,
      faint(prose(cause)),
    ),
  );
}

/** @param {Loaded} reply The reply to a dry run. */
export function whatFollows({ sources, consequences }) {
  const [{ added, removed, nodes_added, nodes_removed, nodes_changed }] = sources;
  const classes = consequences?.classes ?? [];
  const others = classes.length - MAX_CLASSES;
  return facts([
    ["Triples", `${added.toLocaleString()} added, ${removed.toLocaleString()} removed`],
    ["New nodes", some(nodes_added)],
    ["Changed nodes", some(nodes_changed.map(({ node }) => node))],
    ["Removed nodes", some(nodes_removed)],
    ["New rules", some(consequences?.rules_added ?? [])],
    ["Changed rules", some(consequences?.rules_changed ?? [])],
    ["Removed rules", some(consequences?.rules_removed ?? [])],
    [
      "Classes",
      [
        classes.slice(0, MAX_CLASSES).map(membership),
        others > 0 && faint(`and ${counted(others, "more class", "more classes")}`),
      ],
    ],
    ["Bookings", bookingsAffected(consequences)],
  ]);
}

/**
 * The lines that only one of two texts has.
 * @type {(before: string, after: string) => Child}
 */
export function difference(before, after) {
  /** @type {(text: string, other: string) => string[]} */
  function onlyIn(text, other) {
    const unmatched = new Map();
    for (const it of other.split(/\r?\n/)) unmatched.set(it, (unmatched.get(it) ?? 0) + 1);
    const isLeftOver = (/** @type {string} */ it) => unmatched.set(it, (unmatched.get(it) ?? 0) - 1).get(it) < 0;
    return text.split(/\r?\n/).filter((it) => isLeftOver(it) && it.trim());
  }
  /** @type {(tag: "del" | "ins", sign: string, lines: string[]) => Child} */
  const marked = (tag, sign, lines) => [
    lines.slice(0, MAX_LINES).map((it) => h(tag, {}, `${sign} ${it}`)),
    lines.length > MAX_LINES && h(tag, {}, `${sign} and ${counted(lines.length - MAX_LINES, "more line")}`),
  ];
  const gone = onlyIn(before, after);
  const come = onlyIn(after, before);
  if (gone.length + come.length === 0) return faint("The text has the same lines as before.");
  return scroller("Difference", h("pre", { class: "difference" }, marked("del", "−", gone), marked("ins", "+", come)));
}
