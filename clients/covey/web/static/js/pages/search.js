// Searches a repository's code, docs and commits.

import { get, query } from "../api.js";
import { excerpt, listing } from "../content.js";
import { fill, folded, h, pill, problem } from "../dom.js";
import { repoPicker } from "../repositories.js";

const SOURCES = { "": "Everything", code: "Code", docs: "Docs", commits: "Commits" };

export function searchPage({ parameters, server }) {
  const { query: text = "", path = "", source = "", repo } = parameters;
  const results = h(".stack", { ariaLive: "polite" });
  const placeholder = "A name, a phrase or a whole bug report";
  const sources = Object.entries(SOURCES).map(([value, label]) =>
    h("option", { value, selected: value === source }, label),
  );
  const form = h(
    "form.row",
    { role: "search" },
    h("input.query.grow", {
      name: "query",
      value: text,
      placeholder,
      ariaLabel: "Search",
      required: true,
      autofocus: true,
    }),
    h("input", {
      name: "path",
      value: path,
      placeholder: "In path",
      ariaLabel: "In path",
      size: 12,
    }),
    h("select", { name: "source", ariaLabel: "Source" }, sources),
    repoPicker(server, repo),
    h("button.primary", "Search"),
  );
  let latest;

  async function search() {
    const wanted = (latest = Object.fromEntries(new FormData(form)));
    history.replaceState(null, "", `#/search${query(wanted)}`);
    fill(results, h(".empty", "Searching… The first search of a repository builds its index."));
    const shown = await get("search", wanted).then(
      (hits) =>
        hits.length ? hits.map((hit) => result(hit, wanted.repo)) : h(".empty", "Nothing matches."),
      problem,
    );
    if (latest === wanted) fill(results, shown);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  if (text) search();
  return h(".column.stack", form, results);
}

function result({ path, start_line, end_line, symbol, source, snippet }, repo) {
  const lines = listing(
    snippet.split("\n").map((line) => {
      const [, at = "", text] = line.match(/^(?:(\d+)\t)?(.*)$/s);
      return [at, [["", text]]];
    }),
  );
  const inFile = source === "code" || source === "docs";
  const place = inFile
    ? `${path}:${start_line}-${end_line}`
    : source === "commits"
      ? path.slice(0, 12)
      : path;
  const summary = h(
    "summary.item",
    h("b", symbol),
    h("code.soft.grow", place),
    pill("plain", source),
    lines,
  );
  const whole = async () =>
    inFile
      ? excerpt(await get("file", { repo, path, start_line, end_line }))
      : lines.cloneNode(true);
  return folded("card.hit", summary, whole);
}
