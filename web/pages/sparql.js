// A SPARQL editor.

import { call } from "../api.js";
import { button, check, checkbox, outlet, remember } from "../controls.js";
import { card, download, empty, faint, fill, grow, h, heading, row, scroller, table } from "../dom.js";
import { keepDraft, readDraft } from "../drafts.js";
import { counted } from "../format.js";
import { warning } from "../messages.js";

const EXAMPLE =
  "SELECT ?node (COUNT(?gpu) AS ?gpus) {\n  ?n gm:name ?node ; gm:hasGpu ?gpu ; a gm:Node .\n}\nGROUP BY ?node ORDER BY DESC(?gpus)";
const MAX_ROWS = 500;
const MAX_CHARACTERS = 200_000;
const MAX_EARLIER = 10;

/** @type {() => string[]} The user's own queries that others have replaced, the latest first. */
const earlierQueries = () => JSON.parse(readDraft("earlier-queries") ?? "[]");

/** @param {string} turtle */
function graphResult(turtle) {
  if (!turtle) return empty("No triples");
  const isCut = turtle.length > MAX_CHARACTERS;
  const shown = isCut ? turtle.slice(0, turtle.lastIndexOf("\n", MAX_CHARACTERS) + 1 || MAX_CHARACTERS) : turtle;
  const size = `Only the first ${shown.length.toLocaleString()} of ${counted(turtle.length, "character")} are shown. The saved file has all.`;
  return [
    row(
      h("h2", { class: "grow" }, "A graph"),
      button("Save Turtle", "small", () => download("result.ttl", turtle)),
    ),
    isCut && warning(size),
    scroller("The result", h("pre", { class: "unwrapped" }, shown)),
  ];
}

/** @type {(reply: QueryReply, saveAs: (format: string) => Promise<void>) => Child} */
function rowsResult({ body, prefixes }, saveAs) {
  /** @type {{ boolean?: boolean, head: { vars: string[] }, results?: { bindings: Record<string, { type: string, value: string }>[] } }} */
  const { boolean, head, results } = JSON.parse(body);
  if (!results) return empty(boolean ? "Yes" : "No");
  const { bindings } = results;
  if (bindings.length === 0) return empty("No rows", "The query is valid, and nothing matches it.");
  const longestFirst = Object.entries(prefixes).sort((a, b) => b[1].length - a[1].length);
  /** @param {string} iri */
  function short(iri) {
    const known = longestFirst.find(([, namespace]) => iri.startsWith(namespace));
    return h("code", { title: iri }, known ? `${known[0]}:${iri.slice(known[1].length)}` : `<${iri}>`);
  }
  const cells = (/** @type {(typeof bindings)[0]} */ it) =>
    head.vars.map((name) => (it[name]?.type === "uri" ? short(it[name].value) : it[name]?.value));
  const count =
    counted(bindings.length, "row") + (bindings.length > MAX_ROWS ? `, of which the first ${MAX_ROWS} are shown` : "");
  return [
    row(
      h("h2", { class: "grow" }, count),
      ["CSV", "TSV"].map((format) => button(`Save ${format}`, "small", () => saveAs(format.toLowerCase()))),
      button("Save JSON", "small", () => download("result.json", body)),
    ),
    scroller("The result", table(head.vars, bindings.slice(0, MAX_ROWS).map(cells), "wide")),
  ];
}

/** @type {Page} */
export function sparql(query, left) {
  const text = h("textarea", { rows: 10, spellcheck: "false", "aria-label": "Query", autofocus: true });
  const asserted = checkbox();
  const saved = row();
  const earlier = row();
  const results = outlet();
  const stop = button("Stop", "", () => finish(results.show(() => card(empty("Stopped")))));
  const back = button("Back to my query", "link", () => use(null));
  stop.disabled = true;

  /**
   * Shows a query from a link or a saved one, or with null the user's own. Only typing replaces their own.
   * @param {string | null} other
   */
  function use(other) {
    const own = readDraft("query");
    text.value = other ?? own ?? EXAMPLE;
    back.hidden = own === null || own === text.value;
    remember("sparql", { query: other ?? undefined });
  }
  text.addEventListener("input", () => {
    // What was there is kept too, in case the typing began in a saved query by mistake.
    if (!back.hidden) {
      keepDraft("earlier-queries", JSON.stringify([readDraft("query"), ...earlierQueries()].slice(0, MAX_EARLIER)));
      listEarlier();
    }
    keepDraft("query", text.value);
    back.hidden = true;
    remember("sparql", {});
  });
  use(query.get("query"));

  /** @param {Promise<void>} showing */
  async function finish(showing) {
    await showing;
    stop.disabled = results.element.ariaBusy !== "true";
  }
  function run() {
    const request = { query: text.value, asserted: asserted.checked };
    /** @param {string} format */
    async function saveAs(format) {
      /** @type {QueryReply} */
      const { body } = await call("POST /v1/query", { ...request, format });
      download(`result.${format}`, body);
    }
    stop.disabled = false;
    finish(
      results.show(async (signal) => {
        /** @type {QueryReply} */
        const reply = await call("POST /v1/query", request, signal);
        const result = reply.media_type.includes("sparql-results")
          ? rowsResult(reply, saveAs)
          : graphResult(reply.body);
        return card(reply.warnings.map(warning), result);
      }),
    );
  }
  text.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
  left.addEventListener("abort", () => results.show(() => null));

  /** @param {{ name: string, description: string, text: string }} it */
  function chip(it) {
    function useAndRun() {
      use(it.text);
      run();
    }
    return Object.assign(button(it.name, "chip", useAndRun), { title: it.description });
  }
  function listEarlier() {
    const chips = earlierQueries().map((text, at) =>
      chip({ name: `my earlier query ${at + 1}`, description: text, text }),
    );
    fill(earlier, chips).hidden = chips.length === 0;
  }
  listEarlier();
  call("GET /v1/queries").then(
    ({ queries }) => fill(saved, faint("Saved"), queries.map(chip)),
    () => saved.remove(),
  );
  const controls = row(
    button("Run", "primary", run),
    stop,
    faint("Ctrl+Enter"),
    back,
    grow(),
    check("Asserted facts only", asserted),
  );
  return [
    heading("SPARQL", "The prefixes gm, rdf, rdfs, owl and xsd are declared for you."),
    card(saved, earlier, text, controls),
    results.element,
  ];
}
