// Signs in, keeps the top bar current, and shows the page that the address names.

import { follow, get, session, signIn } from "./api.js";
import { fill, h, pill, problem } from "./dom.js";
import { installKeys } from "./keys.js";
import { agentsPage } from "./pages/agents.js";
import { goalPage } from "./pages/goal.js";
import { goalsPage } from "./pages/goals.js";
import { searchPage } from "./pages/search.js";
import { coalesced } from "./timing.js";

const THEME = "covey-theme";
const PAGES = { goals: goalsPage, goal: goalPage, search: searchPage, agents: agentsPage };

const byId = (id) => document.getElementById(id);
const main = byId("page");
/** Says `ready` on each connection, and `goal` when one changes. */
const news = new EventTarget();
let leaving = new AbortController();
let server;

function route() {
  if (takeToken()) return location.reload();
  if (!server) return;
  leaving.abort();
  leaving = new AbortController();
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [first, id] = path.split("/");
  const name = Object.hasOwn(PAGES, first) ? first : "goals";
  for (const link of document.querySelectorAll("[data-page]")) {
    link.ariaCurrent = link.dataset.page === (name === "goal" ? "goals" : name) ? "page" : null;
  }
  document.title = "Covey";
  const parameters = Object.fromEntries(new URLSearchParams(search));
  fill(main, PAGES[name]({ id, parameters, server, news, signal: leaving.signal }));
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

/** The address that `covey web` prints has the token after the #, which is never sent or logged. */
function takeToken() {
  const token = location.hash.match(/^#token=([\w.~+/=-]+)$/)?.[1];
  if (token) {
    signIn(token);
    history.replaceState(null, "", "#/");
  }
  return token;
}

function askForToken() {
  leaving.abort();
  server = null;
  if (main.querySelector(".sign-in")) return;
  const input = h("input", {
    type: "password",
    required: true,
    ariaLabel: "Token",
    pattern: "\\s*[!-~]+\\s*",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(input.value.trim().replace(/.*#token=/, ""));
    location.reload();
  };
  const advice = [
    "Open the address that ",
    h("code", "covey web"),
    " printed, or paste its token here.",
  ];
  const parts = [h("h1", "Sign in"), h("p.soft", advice), input, h("button.primary", "Continue")];
  fill(main, h("form.card.stack.sign-in", { onsubmit }, parts));
  input.focus();
}

function installTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(THEME) ?? "";
  byId("theme").onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const other = (dataset.theme || system) === "dark" ? "light" : "dark";
    dataset.theme = other === system ? "" : other;
    localStorage.setItem(THEME, dataset.theme);
  };
}

const countWaiting = coalesced(1000, async () => {
  const page = await get("goals", { limit: 1 }).catch(() => null);
  const waiting = page?.counts.waiting;
  fill(byId("waiting"), `${waiting} waiting`).hidden = !waiting;
});

function onNews(name, detail) {
  fill(byId("link"));
  countWaiting();
  news.dispatchEvent(new CustomEvent(name, { detail }));
}

installTheme();
installKeys();
takeToken();
session.addEventListener("refused", askForToken);
addEventListener("hashchange", route);
try {
  server = await get("server");
  route();
  const onBreak = () => fill(byId("link"), pill("failed", "Reconnecting…"));
  await follow("events", new AbortController().signal, onNews, onBreak);
} catch (error) {
  if (error.status !== 401) fill(main, problem(error));
}
