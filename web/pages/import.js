// Takes in an inventory: a file or pasted text, shown as it was understood before it is confirmed.

import { call, NO_VERSION, Refusal } from "../api.js";
import { change } from "../change.js";
import { button, field, fields, select } from "../controls.js";
import { address, card, code, empty, faint, h, heading, link, row, table } from "../dom.js";
import { counted, forInput, some } from "../format.js";
import { HARDWARE, hardwareCells } from "../goals/matches.js";
import { failure, prose, toast, warning } from "../messages.js";
import { whatFollows } from "../ontology/consequences.js";

/** Each format, with its name in words and a mark by which the start of its files can be told. @type {[string, string, RegExp?][]} */
const FORMATS = [
  ["csv", "A spreadsheet or a table"],
  ["slurm", "Slurm", /^\s*NodeName=|"Slurm"|openapi\/(v0|slurmctld)/im],
  ["kubernetes", "Kubernetes", /apiVersion"?:/],
  ["htcondor", "HTCondor", /^Machine = |"Machine":/m],
  ["grid5000", "Grid’5000 or Chameleon", /"main_memory"/],
  ["nvidia-smi", "nvidia-smi’s XML", /<nvidia_smi_log/],
  ["rocm-smi", "rocm-smi’s JSON", /"card0"/],
  ["glue", "GLUE", /glue/i],
  ["biotools", "Tools of bio.tools", /"biotoolsID"/],
  ["cwl", "Tools in CWL", /cwlVersion/],
];
const DRIVER_REPORTS = ["nvidia-smi", "rocm-smi"];
const MAX_BYTES = 256 << 20;
const TOO_LARGE = `The browser imports at most ${MAX_BYTES >> 20} MiB, unpacked.`;

/** @param {Identity} me */
export const noNodes = (me) =>
  empty(
    "No nodes are described yet",
    me.role === "user"
      ? "A provider or an admin can import an inventory."
      : link("Import an inventory", "import", {}, "button primary"),
  );

/** @type {(file: File) => Promise<{ path: string, base64: string }>} */
async function uploadOf(file) {
  const isPacked = /\.t?gz$/i.test(file.name);
  const blob = isPacked ? await new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).blob() : file;
  if (blob.size > MAX_BYTES) throw new Refusal({ code: "too-large", message: TOO_LARGE });
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  await new Promise((resolve, reject) =>
    Object.assign(reader, { onload: resolve, onerror: () => reject(reader.error) }),
  );
  return {
    path: (file.webkitRelativePath || file.name).replace(/\.gz$/i, "").replace(/\.tgz$/i, ".tar"),
    base64: String(reader.result).split(",")[1] ?? "",
  };
}

/** @param {InventoryReading} reading */
function understood({ columns, models, nodes }) {
  /** @type {(title: string, header: string[], rows: Child[][]) => Child} */
  const part = (title, header, rows) => rows.length > 0 && [h("h3", {}, title), table(header, rows)];
  return [
    part(
      "Columns",
      ["Heading", "Read as"],
      columns.map(({ heading, meaning }) => [heading, prose(meaning)]),
    ),
    part(
      "Models",
      ["Written", "Part", "Recognised as", "Count"],
      models.map((it) => [it.written, it.part, code(it.classes.join(", ")), it.count]),
    ),
    part(
      "The first nodes",
      ["Name", ...HARDWARE],
      nodes.map(([name, summary]) => [name, ...hardwareCells(summary)]),
    ),
  ];
}

/**
 * Finds the format of some files. Marks in JSON, XML or an archive can mislead, so there it is the first format in
 * which the server can read them.
 * @type {(uploads: { path: string, base64: string }[], signal: AbortSignal) => Promise<string>}
 */
async function formatOf(uploads, signal) {
  const [{ path }] = uploads;
  if (/\.(csv|tsv|xlsx?|xlsm|ods|md)$/i.test(path) && uploads.length === 1) return "csv";
  const starts = uploads.slice(0, 200).map(({ base64 }) => atob(base64.slice(0, 40_000)));
  const marked = FORMATS.filter(([, , mark]) => starts.some((text) => mark?.test(text))).map(([name]) => name);
  const [guess = "csv"] = marked;
  const isStructured = /\.tar$/i.test(path) || starts.some((text) => /^\W*[[{<]/.test(text));
  if (!isStructured || DRIVER_REPORTS.includes(guess)) return guess;
  const others = FORMATS.map(([name]) => name).filter((name) => name !== "csv" && !DRIVER_REPORTS.includes(name));
  for (const format of new Set([...marked, ...others])) {
    /** @type {Promise<Loaded>} */
    const trial = call("POST /v1/imports", { format, path, uploads, dry_run: true }, signal);
    if (
      await trial.then(
        ({ nodes, activities }) => nodes + activities > 0,
        () => false,
      )
    )
      return format;
  }
  signal.throwIfAborted();
  return guess;
}

/** @param {File[]} files */
async function review(files) {
  if (files.length === 0) return;
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) return toast(warning(TOO_LARGE));
  const uploads = await Promise.all(files.map(uploadOf));
  const format = select([["", "Find out"], ...FORMATS.map(([name, words]) => [name, words])]);
  const site = h("input", { placeholder: "none", size: 10 });
  const source = h("input", { placeholder: "after the file", size: 14 });
  const node = h("input", { size: 10 });
  const nodeField = Object.assign(field("Its node", node), { hidden: true });
  /** The version that each source had when it was first shown here. No later one is replaced. @type {Map<string, string>} */
  const seen = new Map();

  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const found = format.value || (await formatOf(uploads, signal));
    format.value ||= found;
    nodeField.hidden = !DRIVER_REPORTS.includes(format.value);
    const request = {
      format: format.value,
      path: uploads[0].path.split("/")[0],
      uploads,
      site: site.value,
      source: source.value,
      node: nodeField.hidden ? undefined : node.value,
    };
    /** @type {Loaded} */
    const reply = await call("POST /v1/imports", { ...request, dry_run: true }, signal);
    const [{ name, earlier_version, nodes_removed }] = reply.sources;
    const version = earlier_version ?? NO_VERSION;
    if (!seen.has(name)) seen.set(name, version);
    if (seen.get(name) !== version) {
      return {
        shows: warning(
          `Someone has just changed the source \`${name}\`. Give yours another name, or close this and look at theirs.`,
        ),
      };
    }
    const totals = [
      counted(reply.nodes, "node"),
      counted(reply.gpus, "card"),
      reply.activities > 0 && counted(reply.activities, "tool"),
    ];
    return {
      shows: [
        h("p", {}, h("strong", {}, totals.filter(Boolean).join(", ")), " as the source ", code(name)),
        earlier_version && warning(`This replaces the source \`${name}\`. To keep both, give this one another name.`),
        nodes_removed.length > 0 &&
          warning(`It removes ${counted(nodes_removed.length, "node")}: ${some(nodes_removed)}.`),
        reply.warnings.map(warning),
        reply.reading && understood(reply.reading),
        h("h3", {}, "What follows"),
        whatFollows(reply),
      ],
      verb: earlier_version ? "Replace" : "Import",
      isDestructive: nodes_removed.length > 0,
      route: "POST /v1/imports",
      request: { ...request, if_version: version },
    };
  }
  /** @param {Loaded} reply */
  function done({ nodes }) {
    toast(nodes > 0 ? `Imported ${counted(nodes, "node")}.` : "Imported.");
    location.hash = address(nodes > 0 ? "timeline" : "sources");
  }
  const controls = fields(field("Format", format), field("Site", site), field("Name of the source", source), nodeField);
  const apply = (/** @type {Record<string, unknown>} */ set) =>
    Object.assign(source, { value: set.source ?? source.value });
  change({ title: "Import this?", controls, plan, apply, isTimeless: true, done });
}

/** Each paste gets a name of its own, so that it adds to the site and replaces no earlier one. */
const pastedName = () =>
  `pasted-${forInput(Date.now()).replace(/\D/g, "-")}-${String(new Date().getSeconds()).padStart(2, "0")}`;

/** @type {Page} */
export function importing(_query, _left, me) {
  const title = heading(
    "Import an inventory",
    "A spreadsheet of your machines, or what Slurm, Kubernetes or HTCondor says of them.",
  );
  if (me.role === "user") return [title, card(empty("Only a provider or an admin can import an inventory"))];
  /** @param {Iterable<File> | null | undefined} files */
  const take = (files) => review([...(files ?? [])]).catch((error) => toast(failure(error)));
  const choosers = [h("input", { type: "file", multiple: true }), h("input", { type: "file", webkitdirectory: true })];
  for (const chooser of choosers) {
    // It is emptied, so that the same file can be chosen again once it is mended.
    chooser.addEventListener("change", () => take(chooser.files).then(() => Object.assign(chooser, { value: "" })));
  }
  const ondragover = (/** @type {DragEvent} */ event) => event.preventDefault();
  /** @param {DragEvent} event */
  function ondrop(event) {
    event.preventDefault();
    take(event.dataTransfer?.files);
  }
  const choices = fields(field("Choose files", choosers[0]), field("Or a folder", choosers[1]));
  const pasted = h("textarea", {
    rows: 8,
    spellcheck: "false",
    placeholder: "name, cpus, memory (GiB), gpus\nlab-1, 64, 512, 4 x A100 80GB",
  });
  return [
    title,
    h(
      "section",
      { class: "card drop", ondragover, ondrop },
      h("h2", {}, "Drop files here"),
      faint("Nothing changes until you have seen how they were read."),
      choices,
    ),
    card(
      field("Or paste the text, or cells copied from a spreadsheet", pasted),
      row(button("Read it", "primary", () => take([new File([pasted.value], pastedName())]))),
    ),
  ];
}
