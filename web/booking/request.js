// The form for a request to book, with a control for each of its keys.

import { check, checkbox, field, fields, select } from "../controls.js";
import { fill, h, line, stack } from "../dom.js";
import { forInput } from "../format.js";
import { allowances } from "./allowances.js";

const LAST_PROJECT = "gridmatch-project";

/** @type {(placeholder: string, size?: number) => HTMLInputElement} */
const text = (placeholder, size = 14) => h("input", { placeholder, size });

/** @type {(placeholder: string, min?: number) => HTMLInputElement} */
const number = (placeholder, min = 0) => h("input", { type: "number", min, placeholder });

/**
 * The choice of the project that pays. It shows only if the user has several, and starts at the one that they last
 * chose, or else at the richest.
 * @returns {{ element: HTMLElement, value: () => string }}
 */
export function projectChoice() {
  const element = line();
  const choice = select([]);
  element.hidden = true;
  allowances().then(
    ({ parties }) => {
      const projects = parties.filter(({ project }) => project).toSorted((a, b) => b.balance - a.balance);
      if (projects.length < 2) return;
      const last = localStorage.getItem(LAST_PROJECT);
      fill(
        choice,
        projects.map(({ project }) => h("option", { selected: project === last }, project)),
      );
      choice.addEventListener("change", () => localStorage.setItem(LAST_PROJECT, choice.value));
      fill(element, field("Project", choice)).hidden = false;
      choice.dispatchEvent(new Event("input", { bubbles: true }));
    },
    () => null,
  );
  return { element, value: () => choice.value };
}

/**
 * @param {Identity} me
 * @param {Child} submit The button that sends the form.
 */
export function requestForm(me, submit) {
  /** @type {Record<string, HTMLInputElement | HTMLSelectElement>} */
  const controls = {
    duration: h("input", { value: "4h", size: 6, required: true }),
    at: text("soonest, or: tomorrow 9:00"),
    before: text("no deadline, or: friday"),
    nodes: number("1", 1),
    note: text("what it is for"),
    cpus: number("any"),
    memory: text("any, or: 64GiB"),
    gpus: number("any"),
    total: text("gpus >= 16"),
    same: text("site, network"),
    rank: text("memory, -load"),
    with: text("a goal"),
    max_cost: number("any"),
    every: select([
      ["", "Once"],
      ["day", "Every day"],
      ["week", "Every week"],
      ["2 weeks", "Every two weeks"],
    ]),
    times: number("", 1),
    user: text(me.name),
    ...Object.fromEntries(
      ["exclusive", "open", "wait", "share", "skip", "federated", "displace"].map((key) => [key, checkbox()]),
    ),
  };
  /** @type {(name: string, key: string) => HTMLElement} */
  const option = (name, key) => check(name, /** @type {HTMLInputElement} */ (controls[key]));
  controls.every.addEventListener("input", () =>
    Object.assign(controls.times, { required: controls.every.value !== "" }),
  );
  const project = projectChoice();
  const isAdmin = me.role === "admin";
  const more = h(
    "details",
    {},
    h("summary", {}, "More options"),
    stack(
      fields(
        field("CPUs on each node", controls.cpus),
        field("Memory on each node", controls.memory),
        field("Cards on each node", controls.gpus),
        field("Most credits", controls.max_cost),
        field("Note", controls.note, "grow"),
      ),
      fields(
        field("Totals over several nodes", controls.total, "grow"),
        field("All have the same", controls.same, "grow"),
        field("Prefer the highest", controls.rank, "grow"),
        field("With one more node", controls.with, "grow"),
      ),
      fields(
        field("Repeat", controls.every),
        field("Dates", controls.times),
        option("Leave out dates that do not fit", "skip"),
      ),
      fields(
        option("Whole nodes", "exclusive"),
        option("Name the node only at the start", "open"),
        option("Move up if an earlier slot comes free", "wait"),
        option("Share with my project", "share"),
        option("Ask other sites too", "federated"),
      ),
      isAdmin && fields(field("For the user", controls.user), option("Book over others", "displace")),
    ),
  );
  const usual = [
    field("For", controls.duration),
    field("Start", controls.at, "grow"),
    field("Finish by", controls.before, "grow"),
  ];

  /** @param {HTMLInputElement | HTMLSelectElement} control */
  function entered(control) {
    if (control instanceof HTMLInputElement && control.type === "checkbox") return control.checked || undefined;
    return control.type === "number" && control.value ? Number(control.value) : control.value.trim();
  }

  /** @returns {BookingRequest} */
  function request() {
    const all = Object.fromEntries(Object.entries(controls).map(([key, control]) => [key, entered(control)]));
    const same = controls.same.value
      .split(",")
      .map((name) => name.trim())
      .filter(Boolean);
    const series = controls.every.value ? {} : { times: undefined, skip: undefined };
    return { ...all, ...series, same, project: project.value() };
  }

  /** @type {Apply} */
  function apply(set) {
    for (const [key, value] of Object.entries(set).filter(([key]) => Object.hasOwn(controls, key))) {
      const control = controls[key];
      if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = Boolean(value);
      else if (key === "at" && value) control.value = localTime(String(value));
      else control.value = String(value ?? "");
      more.open ||= Boolean(value) && more.contains(control);
    }
  }
  const element = [fields(usual, field("Nodes", controls.nodes), project.element, submit), more];
  return { element, request, apply, more };
}

/**
 * A time in the user's zone, as one would type it.
 * @param {string} time
 */
export function localTime(time) {
  const seconds = new Date(time).getSeconds();
  return forInput(time).replace("T", " ") + (seconds > 0 ? `:${String(seconds).padStart(2, "0")}` : "");
}
