// The home page: a new goal, and a page of the earlier ones.

import { get, query } from "../api.js";
import { composer } from "../composer.js";
import { chooser, fill, h, icon, pill, reconcile } from "../dom.js";
import {
  ago,
  capitalised,
  counted,
  dollars,
  duration,
  folderName,
  moment,
  number,
} from "../format.js";
import { coalesced, every } from "../timing.js";

const STATUSES = ["", "running", "waiting", "succeeded", "failed", "cancelled"];
const CLOCK_MS = 5000;

export function goalsPage({ parameters, server, news, signal }) {
  const filter = { status: parameters.status ?? "", text: parameters.text ?? "" };
  /** Where each page after the first begins, up to the one shown. */
  let cursors = [];
  let next = null;
  const counts = Object.fromEntries(STATUSES.map((status) => [status, h("span.count")]));
  const labels = STATUSES.map((s) => [s, [capitalised(s || "all"), counts[s]]]);
  const rows = h("div");
  const empty = h(".empty", { hidden: true });
  const total = h("span.grow.soft.small");
  const turn = (label, pages) =>
    h("button", { disabled: true, onclick: () => show(pages()) }, label);
  const newer = turn("Newer", () => cursors.slice(0, -1));
  const older = turn("Older", () => (cursors.includes(next) ? cursors : [...cursors, next]));

  const refresh = coalesced(200, async () => {
    try {
      draw(await get("goals", { ...filter, after: cursors.at(-1) }));
    } catch (error) {
      fill(empty, error.message).hidden = false;
    }
  });

  function show(pages, change = {}) {
    cursors = pages;
    history.replaceState(null, "", `#/${query(Object.assign(filter, change))}`);
    refresh();
  }

  function draw(page) {
    const all = Object.values(page.counts).reduce((sum, count) => sum + count, 0);
    for (const s of STATUSES) fill(counts[s], number(s ? page.counts[s] : all));
    reconcile(rows, page.goals.map(withTimes), (goal) => goal.id, row);
    fill(empty, all || filter.text ? "No goal matches." : "No goals yet.").hidden =
      page.goals.length > 0;
    fill(total, `${counted(all, "goal")} · ${dollars(page.dollars)} in all`);
    next = page.next;
    [newer.disabled, older.disabled] = [!cursors.length, !next];
  }

  for (const name of ["ready", "goal"]) news.addEventListener(name, refresh, { signal });
  every(CLOCK_MS, signal, refresh);
  refresh();

  const statuses = chooser(
    ".segments",
    "Status",
    Object.fromEntries(labels),
    filter.status,
    (status) => show([], { status }),
  );
  const words = h("input.grow", {
    type: "search",
    placeholder: "Filter",
    ariaLabel: "Filter goals",
    maxLength: 200,
  });
  Object.assign(words, { value: filter.text, oninput: () => show([], { text: words.value }) });
  return h(
    ".column.stack",
    server.repositories.length > 0 && composer(server, { autofocus: "new" in parameters }),
    h(
      "section.card.goal-list",
      h("header", statuses, words),
      rows,
      empty,
      h("footer.row", total, newer, older),
    ),
  );
}

function withTimes(goal) {
  const took = duration((goal.finished ?? Date.now() / 1000) - goal.started);
  return { ...goal, took, began: ago(goal.started) };
}

function row(goal) {
  const about = [goal.id, folderName(goal.root), goal.error?.message].filter(Boolean).join(" · ");
  return h(
    "a.goal-row.item",
    { href: `#/goal/${goal.id}` },
    icon(goal.status),
    h("div", h(".title.clip", goal.goal), h(".small.soft.clip", about)),
    h("span", badge(goal)),
    h("span.figure", goal.took),
    h("span.figure", goal.usage.turns && dollars(goal.usage.dollars)),
    h("span.figure", { title: moment(goal.started) }, goal.began),
  );
}

function badge(goal) {
  if (goal.status === "waiting") return pill("waiting", "Needs approval");
  if (goal.status === "running") {
    return pill(
      "running",
      goal.steps ? `${number(goal.steps_done)} of ${counted(goal.steps, "step")}` : "Planning",
    );
  }
  return (
    goal.changed && (goal.verified ? pill("succeeded", "Verified patch") : pill("plain", "Patch"))
  );
}
