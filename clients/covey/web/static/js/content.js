// Shows what models, commands and repositories wrote.

import { h } from "./dom.js";
import { number } from "./format.js";

const TAGS = new Set([
  ...["a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong", "ul"],
  ...["h1", "h2", "h3", "h4", "h5", "h6", "table", "tbody", "td", "th", "thead", "tr"],
]);
const TERMINAL_COLOURS = /\x1b\[[0-9;]*[mK]/g;
const FIRST_CHARACTERS = 20_000;
const SHORT = 60;

/** Markdown, which the server has parsed. */
export const prose = (tree) => h(".prose", tree.map(element));

function element(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, children } = node;
  const link = href ? { href, title: href, target: "_blank", rel: "noopener noreferrer" } : {};
  return h(TAGS.has(tag) ? tag : "span", start ? { start } : link, children.map(element));
}

/** One of Covey's own sentences, which put commands and names in backticks. */
export const withCode = (sentence) =>
  sentence.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export function block(text) {
  const whole = text.replace(TERMINAL_COLOURS, "").trimEnd();
  const pre = h("pre.well", { tabIndex: 0 }, whole.slice(0, FIRST_CHARACTERS));
  if (whole.length <= FIRST_CHARACTERS) return pre;
  const onclick = () => cut.replaceWith(h("pre.well", { tabIndex: 0 }, whole));
  const cut = h(
    "div",
    pre,
    h("button", { onclick }, `Show all ${number(whole.length)} characters`),
  );
  return cut;
}

export const asText = (data) => (typeof data === "string" ? data : JSON.stringify(data, null, 2));

/** Any JSON value: arguments, or a call's output. */
export function value(data) {
  if (data === null || data === undefined) return null;
  if (typeof data !== "object" || Array.isArray(data)) return block(asText(data));
  return h("dl.values", Object.entries(data).map(field));
}

function field([name, data]) {
  const text = asText(data);
  if (text.length <= SHORT && !text.includes("\n")) {
    return h(".pair", h("dt", name), h("dd.mono", text || '""'));
  }
  return h("div", h("dt", name), h("dd", block(text)));
}

/** A line is a list of [kind, text] pieces. */
export const coloured = (pieces) =>
  pieces.map(([kind, text]) => (kind ? h(`span.${kind}`, text) : text));

/** `rows` are [line number, pieces]. */
export const listing = (rows) =>
  h(
    ".listing",
    rows.map(([at, pieces]) => [
      h("span.line-number", String(at)),
      h("span.line", coloured(pieces)),
    ]),
  );

export const excerpt = ({ start_line, lines }) =>
  listing(lines.map((pieces, index) => [start_line + index, pieces]));
