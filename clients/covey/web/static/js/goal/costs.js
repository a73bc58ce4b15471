// Where a goal's time and money went.

import { get } from "../api.js";
import { card, h } from "../dom.js";
import { dollars, duration, number } from "../format.js";

export async function costs(goal) {
  const { seconds, usage, models, tools, files_read, files_written } = await get(
    `${goal.base}/summary`,
  );
  const columns = ["Turns", "Tokens in", "Tokens out", "Cost"];
  const spent = (u) => [
    number(u.turns),
    number(u.input_tokens),
    number(u.output_tokens),
    dollars(u.dollars),
  ];
  const timed = (t) => [
    number(t.calls),
    number(t.errors),
    ...[t.median_seconds, t.max_seconds, t.total_seconds].map(duration),
  ];
  const tile = (label, figure) => h(".card.body", h("span.label", label), h("b", figure));
  return h(
    ".stack",
    h(
      ".tiles",
      tile("Time", duration(seconds)),
      spent(usage).map((figure, at) => tile(columns[at], figure)),
    ),
    table(["Model", ...columns], models, spent),
    table(["Tool", "Calls", "Errors", "Median", "Longest", "Total"], tools, timed),
    files("Files read", files_read),
    files("Files written", files_written),
  );
}

function table(header, records, cellsOf) {
  const rows = Object.entries(records).map(([name, record]) =>
    h(
      "tr",
      h("td.mono", name),
      cellsOf(record).map((cell) => h("td", cell)),
    ),
  );
  const head = h(
    "tr",
    header.map((name) => h("th", { scope: "col" }, name)),
  );
  return rows.length && h(".card.scroll", h("table.figures", h("thead", head), h("tbody", rows)));
}

const files = (title, paths) =>
  paths.length &&
  card(
    title,
    null,
    h(
      ".body.chips",
      paths.map((path) => h("code", path)),
    ),
  );
