// The frame: signing in, the theme, and which page is shown.

import { call, follow, news, Refusal, setToken, token } from "./api.js";
import { badge, button, failure, faint, field, fill, form, h, heading, row } from "./dom.js";
import { bookings } from "./pages/bookings.js";
import { find } from "./pages/find.js";
import { nodes } from "./pages/nodes.js";
import { ontology } from "./pages/ontology.js";
import { sparql } from "./pages/sparql.js";
import { workflows } from "./pages/workflows.js";

/** @type {[string, Page][]} */
const PAGES = [
  ["Find", find],
  ["Bookings", bookings],
  ["Nodes", nodes],
  ["Ontology", ontology],
  ["Workflows", workflows],
  ["SPARQL", sparql],
];
const THEME = "gridmatch-theme";

const [main, nav, account] = ["main", "nav", "#account"].map(
  (name) => /** @type {HTMLElement} */ (document.querySelector(name)),
);
let [visit, page] = [new AbortController(), new AbortController()];

/** @param {Child} content */
function display(content) {
  fill(main, content);
  /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

/** @param {Identity} me */
function turn(me) {
  page.abort();
  page = new AbortController();
  const [name, query] = location.hash.slice(1).split("?");
  const [title, draw] = PAGES.find(([title]) => title.toLowerCase() === name) ?? PAGES[0];
  document.title = `${title} · gridmatch`;
  fill(
    nav,
    PAGES.map(([it]) => h("a", { href: `#${it.toLowerCase()}`, "aria-current": it === title && "page" }, it)),
  );
  display(draw(new URLSearchParams(query), page.signal, me));
}

function themeButton() {
  const isDark = () =>
    (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) ===
    "dark";
  const element = button(
    isDark() ? "Light" : "Dark",
    "small",
    () => {
      document.documentElement.dataset.theme = isDark() ? "light" : "dark";
      localStorage.setItem(THEME, document.documentElement.dataset.theme);
      fill(element, isDark() ? "Light" : "Dark");
    },
    "Switch between light and dark",
  );
  return element;
}

/** @param {string | null} secret */
function useToken(secret) {
  setToken(secret);
  return start();
}

/** @param {Refusal} refusal */
function signIn(refusal) {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const help = faint(
    "An admin makes one with ",
    h("code", {}, "gridmatch token create NAME"),
    ". It is kept in this browser until you sign out.",
  );
  const content = [
    heading("Sign in", "This site asks for a token."),
    field("Token", input),
    token() && failure(refusal),
    row(h("button", { class: "primary" }, "Sign in")),
    help,
  ];
  return form("card narrow", () => useToken(input.value.trim()), content);
}

async function start() {
  visit.abort();
  page.abort();
  visit = new AbortController();
  const { signal } = visit;
  try {
    /** @type {Identity} */
    const me = await call("GET /v1/me");
    fill(
      account,
      me.name,
      badge("plain", me.role),
      token() && button("Sign out", "small", () => useToken(null)),
      themeButton(),
    );
    addEventListener("hashchange", () => turn(me), { signal });
    news.addEventListener("unauthorized", start, { signal });
    follow(signal);
    turn(me);
  } catch (error) {
    fill(nav);
    fill(account, themeButton());
    display(
      error instanceof Refusal && error.failure.code === "unauthorized"
        ? signIn(error)
        : [failure(error), row(button("Try again", "", start))],
    );
  }
}

const theme = localStorage.getItem(THEME);
if (theme) document.documentElement.dataset.theme = theme;
start();
