// The sources: the files and inventories that the site's knowledge comes from.

import { call } from "../api.js";
import { change } from "../change.js";
import { button, live } from "../controls.js";
import { badge, card, empty, faint, h, heading, link, table } from "../dom.js";
import { toast, warning } from "../messages.js";
import { whatFollows } from "../ontology/consequences.js";

/** The kinds of source that the broker keeps itself. */
const KEPT_BY_BROKER = ["built-in", "live", "identities", "drains"];

/** @type {(source: Source, me: Identity) => boolean} */
export const mayChange = ({ kind, owner }, me) =>
  !KEPT_BY_BROKER.includes(kind) && (me.role === "admin" || (me.role === "provider" && owner === me.name));

/** @type {(source: Source, done?: () => unknown) => void} */
export function remove({ name, version }, done) {
  const route = `POST /v1/sources/${encodeURIComponent(name)}/unload`;
  const request = { if_version: version ?? undefined };
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    /** @type {Loaded} */
    const reply = await call(route, { ...request, dry_run: true }, signal);
    const shows = [whatFollows(reply), reply.warnings.map(warning), h("p", {}, "Its text is not kept.")];
    return { shows, verb: "Remove", isDestructive: true, route, request };
  }
  function announce() {
    toast(`Removed ${name}.`);
    done?.();
  }
  change({ title: `Remove ${name}?`, plan, isTimeless: true, done: announce });
}

/** @type {Page} */
export function sources(_query, left, me) {
  /** @param {Source} it */
  const cells = (it) => [
    link(it.name, "source", { name: it.name }),
    badge("plain", it.kind),
    it.triples.toLocaleString(),
    it.rules > 0 && it.rules,
    it.owner,
    it.origin !== it.name && it.kind !== "built-in" && it.origin && faint(it.origin),
    mayChange(it, me) && button("Remove", "small", () => remove(it), `Remove ${it.name}`),
  ];
  const header = ["Source", "Kind", "Triples", "Rules", "Owner", "From", "Actions"];
  const list = live(left, async (signal) => {
    /** @type {{ sources: Source[], warnings?: Failure[] }} */
    const { sources, warnings = [] } = await call("GET /v1/status", {}, signal);
    const { builtIn = [], own = [] } = Object.groupBy(sources, ({ kind }) => (kind === "built-in" ? "builtIn" : "own"));
    return [
      warnings.map(warning),
      card(own.length > 0 ? table(header, own.map(cells)) : empty("Nothing is loaded yet")),
      card(h("details", {}, h("summary", {}, "Built in"), table(header, builtIn.map(cells)))),
    ];
  });
  const controls = [
    link("Import an inventory", "import", {}, "button"),
    link("New source", "source", {}, "button primary"),
  ];
  return [
    heading("Sources", "The files and inventories that all the site’s knowledge comes from.", controls),
    list.element,
  ];
}
