// For an admin: what was booked and used, as charts.

import { allOf, documentAt } from "../api.js";
import { button, field, fields, outlet, remember, select } from "../controls.js";
import { card, download, empty, faint, h, heading, section, table } from "../dom.js";
import { iso, rounded } from "../format.js";

const MAX_BARS = 30;
/** Each period's name, its number of columns, and the days in one. @type {Record<string, [string, number, number]>} */
const PERIODS = {
  week: ["The last 7 days", 7, 1],
  fortnight: ["The last 14 days", 14, 1],
  quarter: ["The last 13 weeks", 13, 7],
  year: ["The last 52 weeks", 13, 28],
};
/** @type {Record<"gpu_hours" | "cpu_hours" | "credits", string>} */
const MEASURES = { gpu_hours: "GPU hours", cpu_hours: "CPU hours", credits: "Credits" };

/** @typedef {{ name: string, booked: number, measured: number, used: number }} Amount */

/** @type {(amount: Amount) => string} */
const inWords = ({ booked, measured, used }) =>
  rounded(booked) + (measured > 0 ? `, of which ${rounded(used)} at work and ${rounded(measured - used)} idle` : "");

/**
 * A bar of what was booked. Its darker part was seen at work.
 * @type {(amount: Amount, most: number, side: "width" | "height") => HTMLElement}
 */
function bar(amount, most, side) {
  const used =
    amount.used > 0 && h("div", { class: "at-work", style: `${side}: ${(100 * amount.used) / amount.booked}%` });
  const text = `${amount.name}: ${inWords(amount)}`;
  return h(
    "div",
    {
      class: "amount",
      style: `${side}: ${(100 * amount.booked) / most}%`,
      role: "img",
      "aria-label": text,
      title: text,
    },
    used,
  );
}

/** @param {Amount[]} amounts */
const largest = (amounts) => Math.max(1, ...amounts.map(({ booked }) => booked));

/** @param {Amount[]} amounts */
function columnChart(amounts) {
  const column = (/** @type {Amount} */ it) =>
    h(
      "div",
      {},
      h(
        "div",
        { class: "column" },
        h("span", {}, it.booked > 0 && (it.booked < 10 ? rounded(it.booked) : Math.round(it.booked).toLocaleString())),
        bar(it, 1.15 * largest(amounts), "height"),
      ),
      faint(it.name),
    );
  return h("div", { class: "column-chart" }, amounts.map(column));
}

/** @param {Amount[]} amounts */
function barChart(amounts) {
  const rows = amounts.map((it) => [
    h("span", {}, it.name),
    h("div", {}, bar(it, largest(amounts), "width")),
    faint(rounded(it.booked)),
  ]);
  return h("div", { class: "bar-chart" }, rows);
}

/** @type {Page} */
export function usage(query) {
  const span = select(
    Object.entries(PERIODS).map(([key, [name]]) => [key, name]),
    query.get("period") ?? "fortnight",
  );
  const by = select(
    [
      ["user", "User"],
      ["project", "Project"],
      ["model", "Model"],
      ["node", "Node"],
    ],
    query.get("by"),
  );
  const measure = select(Object.entries(MEASURES), query.get("measure"));
  const charts = outlet();

  /** The starts of the columns, in local days. */
  function starts() {
    const [, count, days] = PERIODS[span.value];
    return Array.from({ length: count }, (_, at) => new Date().setHours(24 * (1 - (count - at) * days), 0, 0, 0));
  }
  /** @type {(name: string, rows: UsageRow[]) => Amount} */
  function amountOf(name, rows) {
    const key = /** @type {keyof typeof MEASURES} */ (measure.value);
    const sum = (/** @type {(row: UsageRow) => number} */ value) => rows.reduce((total, row) => total + value(row), 0);
    const seen = key === "gpu_hours" ? 1 : 0;
    return {
      name,
      booked: sum((it) => it[key]),
      measured: seen * sum((it) => it.measured_gpu_hours),
      used: seen * sum((it) => it.used_gpu_hours ?? 0),
    };
  }

  const draw = () =>
    charts.show(async (signal) => {
      remember("usage", { period: span.value, by: by.value, measure: measure.value });
      const times = starts();
      /** @type {(request: object) => Promise<UsageRow[]>} */
      const rowsFor = (request) => allOf("GET /v1/usage", "rows", request, signal);
      const rows = await rowsFor({ after: iso(times[0]), by: by.value });
      if (rows.length === 0) return card(empty("Nothing was booked in this time"));
      const columns = [];
      for (const [at, start] of times.entries()) {
        const own = await rowsFor({ after: iso(start), before: times[at + 1] && iso(times[at + 1]), by: "project" });
        const first = new Date(start).toLocaleDateString(undefined, { day: "numeric", month: "short" });
        columns.push(amountOf(PERIODS[span.value][2] > 1 ? `from ${first}` : first, own));
      }
      const nameOf = (/** @type {UsageRow} */ it) => it.name || "(none)";
      const groups = rows.map((it) => amountOf(nameOf(it), [it])).sort((a, b) => b.booked - a.booked);
      const title = MEASURES[/** @type {keyof typeof MEASURES} */ (measure.value)];
      const key = groups.some(({ measured }) => measured > 0) && faint("The darker part is what agents saw at work.");
      /** @param {UsageRow} it */
      const cells = (it) => [
        nameOf(it),
        it.bookings,
        it.no_shows,
        rounded(it.gpu_hours),
        it.used_gpu_hours !== null && rounded(it.used_gpu_hours),
        rounded(it.cpu_hours),
        it.credits.toLocaleString(),
      ];
      return [
        section(`${title} over time`, columnChart(columns), key),
        section(
          `${title} by ${by.value}`,
          barChart(groups.slice(0, MAX_BARS)),
          groups.length > MAX_BARS && faint(`These are the largest ${MAX_BARS}.`),
        ),
        card(
          h(
            "details",
            {},
            h("summary", {}, "All figures"),
            table(["Name", "Bookings", "Not claimed", "GPU hours", "At work", "CPU hours", "Credits"], rows.map(cells)),
          ),
        ),
      ];
    });
  for (const control of [span, by, measure]) control.addEventListener("input", draw);
  draw();
  const save = async () =>
    download("usage.csv", await documentAt("GET /v1/usage.csv", { after: iso(starts()[0]), by: by.value }));
  return [
    heading("Usage", "What was booked, up to now.", button("Save CSV", "", save)),
    card(fields(field("Period", span), field("By", by), field("Measure", measure))),
    charts.element,
  ];
}
