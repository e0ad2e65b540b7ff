// The frame: who is signed in, their balance and notices, the theme, and which page is shown.

import { call, followWhileVisible, hasCode, news, token } from "./api.js";
import { balance } from "./booking/allowances.js";
import { notices } from "./booking/notices.js";
import { button } from "./controls.js";
import { badge, fill, h, row } from "./dom.js";
import { failure } from "./messages.js";
import { account } from "./pages/account.js";
import { agents } from "./pages/agents.js";
import { booking } from "./pages/booking.js";
import { bookings } from "./pages/bookings.js";
import { classes } from "./pages/classes.js";
import { find } from "./pages/find.js";
import { importing } from "./pages/import.js";
import { maintenance } from "./pages/maintenance.js";
import { node } from "./pages/node.js";
import { nodes } from "./pages/nodes.js";
import { peers } from "./pages/peers.js";
import { people } from "./pages/people.js";
import { run, runs } from "./pages/runs.js";
import { source } from "./pages/source.js";
import { sources } from "./pages/sources.js";
import { sparql } from "./pages/sparql.js";
import { timeline } from "./pages/timeline.js";
import { usage } from "./pages/usage.js";
import { workflows } from "./pages/workflows.js";
import { finishSignIn, signInPage, signOut } from "./sign-in.js";

/**
 * The sections of the menu, each with its pages by their addresses. A page that has a title is a tab of its section.
 * @type {[string, Record<string, [Page, string?]>][]}
 */
const SECTIONS = [
  ["Timeline", { timeline: [timeline] }],
  ["Find", { find: [find] }],
  ["Bookings", { bookings: [bookings], booking: [booking] }],
  ["Nodes", { nodes: [nodes], node: [node], import: [importing] }],
  ["Ontology", { ontology: [classes, "Classes"], sources: [sources, "Sources"], source: [source] }],
  ["Workflows", { workflows: [workflows] }],
  ["Runs", { runs: [runs], run: [run] }],
  ["SPARQL", { sparql: [sparql] }],
  [
    "Admin",
    {
      people: [people, "People"],
      maintenance: [maintenance, "Maintenance"],
      agents: [agents, "Agents"],
      peers: [peers, "Peers"],
      usage: [usage, "Usage"],
    },
  ],
  ["Account", { account: [account] }],
];
const THEME = "gridmatch-theme";

const [main, nav, corner, noticeBoard] = ["main", "nav", "#corner", "#notices"].map(
  (name) => /** @type {HTMLElement} */ (document.querySelector(name)),
);
let visit = new AbortController();
let page = new AbortController();

/** @param {Child} content */
function display(content) {
  fill(main, content);
  scrollTo(0, 0);
  /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function leavePage() {
  page.abort();
  page = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) if (!dialog.matches(".lasting")) dialog.close();
}

/** @type {(title: string, name: string, isCurrent: boolean) => HTMLElement} */
const tab = (title, name, isCurrent) => h("a", { href: `#${name}`, "aria-current": isCurrent && "page" }, title);

/** @param {Identity} me */
function turn(me) {
  leavePage();
  const [asked, query] = location.hash.slice(1).split(/\?(.*)/);
  const sections = SECTIONS.filter(([title]) => title !== "Admin" || me.role === "admin");
  const [title, pages] = sections.find(([, pages]) => Object.hasOwn(pages, asked)) ?? sections[0];
  const [draw] = Object.hasOwn(pages, asked) ? pages[asked] : pages.timeline;
  document.title = `${title} · gridmatch`;
  fill(
    nav,
    sections.map(([other, own]) => tab(other, Object.keys(own)[0], other === title)),
  );
  const tabs = Object.entries(pages).map(([name, [, label]]) => label && tab(label, name, name === asked));
  const submenu = tabs.some(Boolean) && h("nav", { "aria-label": title, class: "tabs" }, tabs);
  display([submenu, draw(new URLSearchParams(query), page.signal, me)]);
}

function themeButton() {
  const root = document.documentElement;
  const isDark = () =>
    (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const other = () => (isDark() ? "Light" : "Dark");
  function toggle() {
    root.dataset.theme = other().toLowerCase();
    localStorage.setItem(THEME, root.dataset.theme);
    fill(element, other());
  }
  const element = button(other(), "small", toggle, "Switch between light and dark");
  return element;
}

/** @param {unknown} [problem] Why signing in has just failed. */
async function start(problem) {
  visit.abort();
  visit = new AbortController();
  leavePage();
  for (const part of [main, nav, corner, noticeBoard]) fill(part);
  const { signal } = visit;
  const again = () => start();
  news.addEventListener("identity", again, { signal });
  try {
    /** @type {Identity} */
    const me = await call("GET /v1/me", {}, signal);
    const leave = token() && button("Sign out", "small", () => signOut(me).then(again));
    fill(corner, balance(signal), h("strong", {}, me.name), badge("plain", me.role), leave, themeButton());
    fill(noticeBoard, notices(signal, me));
    addEventListener("hashchange", () => turn(me), { signal });
    news.addEventListener("unauthorized", again, { signal });
    followWhileVisible(signal);
    turn(me);
  } catch (error) {
    /** @param {unknown} cause */
    const broken = (cause) => [h("h1", {}, "No connection"), failure(cause), row(button("Try again", "", again))];
    const needsSignIn = hasCode(error, "unauthorized");
    const content = needsSignIn ? await signInPage(problem ?? (token() && error), again).catch(broken) : broken(error);
    if (signal.aborted) return;
    fill(corner, themeButton());
    display(content);
  }
}

const theme = localStorage.getItem(THEME);
if (theme) document.documentElement.dataset.theme = theme;
finishSignIn().then(() => start(), start);
