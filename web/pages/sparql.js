// A SPARQL editor.

import { call } from "../api.js";
import {
  button,
  card,
  check,
  download,
  draft,
  empty,
  faint,
  fill,
  h,
  heading,
  outlet,
  remember,
  row,
  table,
} from "../dom.js";
import { counted } from "../format.js";

const EXAMPLE =
  "SELECT ?node (COUNT(?gpu) AS ?gpus) {\n  ?n gm:name ?node ; gm:hasGpu ?gpu ; a gm:Node .\n}\nGROUP BY ?node ORDER BY DESC(?gpus)";
const MAX_ROWS = 500;

/** @type {(reply: QueryReply, save: () => Promise<void>) => Child} */
function result({ media_type, body, prefixes }, save) {
  if (!media_type.includes("sparql-results")) return body ? h("pre", {}, body.slice(0, 200_000)) : empty("No triples");
  /** @type {{ boolean?: boolean, head: { vars: string[] }, results?: { bindings: Record<string, { type: string, value: string }>[] } }} */
  const { boolean, head, results } = JSON.parse(body);
  if (!results) return empty(boolean ? "Yes" : "No");
  if (results.bindings.length === 0) return empty("No rows", "The query is valid, and nothing matches it.");
  const longestFirst = Object.entries(prefixes).sort((a, b) => b[1].length - a[1].length);
  const short = (/** @type {string} */ iri) => {
    const known = longestFirst.find(([, namespace]) => iri.startsWith(namespace));
    return h("code", { title: iri }, known ? `${known[0]}:${iri.slice(known[1].length)}` : `<${iri}>`);
  };
  const rows = results.bindings
    .slice(0, MAX_ROWS)
    .map((it) =>
      head.vars.map((name) => (it[name]?.type === "uri" ? short(it[name].value) : (it[name]?.value ?? " "))),
    );
  const count =
    counted(results.bindings.length, "row") +
    (results.bindings.length > MAX_ROWS ? `, of which the first ${MAX_ROWS} are shown` : "");
  return [row(h("h2", { class: "grow" }, count), button("Save CSV", "small", save)), table(head.vars, rows)];
}

/** @type {Page} */
export function sparql(query) {
  const text = draft(
    "query",
    h("textarea", { rows: 10, spellcheck: "false", "aria-label": "Query", autofocus: true }, EXAMPLE),
  );
  text.value = query.get("query") ?? text.value;
  const [asserted, saved, results] = [h("input", { type: "checkbox" }), row(), outlet()];
  const run = () =>
    results.show(async (signal) => {
      remember("sparql", { query: text.value });
      const request = { query: text.value, asserted: asserted.checked };
      const save = async () =>
        download(
          "results.csv",
          /** @type {QueryReply} */ (await call("POST /v1/query", { ...request, format: "csv" })).body,
        );
      return card(result(await call("POST /v1/query", request, signal), save));
    });
  text.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());

  /** @param {{ name: string, description: string, text: string }} it */
  function chip(it) {
    const use = () => {
      text.value = it.text;
      return run();
    };
    return Object.assign(button(it.name, "chip", use), { title: it.description });
  }
  call("GET /v1/queries").then(
    ({ queries }) => fill(saved, faint("Saved"), queries.map(chip)),
    () => saved.remove(),
  );
  return [
    heading("SPARQL", "The prefixes gm, rdf, rdfs, owl and xsd are declared for you."),
    card(
      saved,
      text,
      row(
        button("Run", "primary", run),
        faint("Ctrl+Enter"),
        h("span", { class: "grow" }),
        check("Asserted facts only", asserted),
      ),
    ),
    results.element,
  ];
}
