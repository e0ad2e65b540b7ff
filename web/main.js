// The frame: who is signed in, the theme, and which page is shown.

import { call, follow, news, Refusal, token } from "./api.js";
import { badge, button, failure, fill, h, row } from "./dom.js";
import { account } from "./pages/account.js";
import { bookings } from "./pages/bookings.js";
import { find } from "./pages/find.js";
import { nodes } from "./pages/nodes.js";
import { ontology } from "./pages/ontology.js";
import { sparql } from "./pages/sparql.js";
import { workflows } from "./pages/workflows.js";
import { finishSignIn, signInPage, signOut } from "./sign-in.js";

/** @type {[string, Page][]} */
const PAGES = [
  ["Find", find],
  ["Bookings", bookings],
  ["Nodes", nodes],
  ["Ontology", ontology],
  ["Workflows", workflows],
  ["SPARQL", sparql],
  ["Account", account],
];
const THEME = "gridmatch-theme";

const [main, nav, corner] = ["main", "nav", "#corner"].map(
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

/** @param {unknown} [problem] Why signing in has just failed. */
async function start(problem) {
  visit.abort();
  page.abort();
  visit = new AbortController();
  const { signal } = visit;
  const again = () => start();
  try {
    /** @type {Identity} */
    const me = await call("GET /v1/me");
    const leave = () => signOut(me).then(again);
    fill(corner, me.name, badge("plain", me.role), token() && button("Sign out", "small", leave), themeButton());
    addEventListener("hashchange", () => turn(me), { signal });
    news.addEventListener("unauthorized", again, { signal });
    follow(signal);
    turn(me);
  } catch (error) {
    fill(nav);
    fill(corner, themeButton());
    /** @param {unknown} cause */
    const broken = (cause) => [failure(cause), row(button("Try again", "", again))];
    const needsSignIn = error instanceof Refusal && error.failure.code === "unauthorized";
    display(needsSignIn ? await signInPage(problem ?? (token() && error), again).catch(broken) : broken(error));
  }
}

const theme = localStorage.getItem(THEME);
if (theme) document.documentElement.dataset.theme = theme;
finishSignIn().then(() => start(), start);
