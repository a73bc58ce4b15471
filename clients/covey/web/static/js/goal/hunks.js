// One hunk, side by side or unified, with the changed part of each line marked.

import { coloured } from "../content.js";
import { h } from "../dom.js";
import { number } from "../format.js";

const FIRST_ROWS = 2000;
const KINDS = { "-": "removed", "+": "added", " ": "same" };

export function hunkGrid(hunk, layout) {
  const rows = layout === "split" ? sideBySide(hunk) : unified(hunk);
  const grid = (part) =>
    h(
      `.hunk.${layout}`,
      part.map((cells) => cells()),
    );
  const from = (start) => {
    const rest = rows.length - start - FIRST_ROWS;
    const onclick = () => more.replaceWith(from(start + FIRST_ROWS));
    const more =
      rest > 0 && h("button.quiet", { onclick }, `Show more (${number(rest)} lines left)`);
    return h("div", grid(rows.slice(start, start + FIRST_ROWS)), more);
  };
  return from(0);
}

/** The hunk as runs of lines: each is what the old file has there, and what the new one has. */
function runsOf({ lines, colours, old_start, new_start }) {
  const runs = [];
  let oldAt = old_start;
  let newAt = new_start;
  let last = null;
  lines.forEach((raw, index) => {
    const kind = KINDS[raw[0]];
    if (!kind) return (last.unended = true);
    last = {
      kind,
      pieces: colours?.[index] ?? [["", raw.slice(1).replace(/\r$/, "")]],
      crlf: raw.endsWith("\r"),
    };
    if (kind === "same" || !runs.at(-1)?.changed)
      runs.push({ changed: kind !== "same", old: [], new: [] });
    if (kind !== "added") runs.at(-1).old.push(Object.assign(last, { oldAt: oldAt++ }));
    if (kind !== "removed") runs.at(-1).new.push(Object.assign(last, { newAt: newAt++ }));
  });
  return runs;
}

function sideBySide(hunk) {
  const side = (line, at, other) =>
    line ? [gutter(line, line[at]), code(line, other)] : [h("span.absent"), h("span.absent")];
  return runsOf(hunk).flatMap((run) =>
    Array.from({ length: Math.max(run.old.length, run.new.length) }, (_, at) => () => [
      side(run.old[at], "oldAt", run.new[at]),
      side(run.new[at], "newAt", run.old[at]),
    ]),
  );
}

function unified(hunk) {
  const rows = (lines, others) =>
    lines.map((line, at) => () => [
      gutter(line, line.oldAt),
      gutter(line, line.newAt),
      code(line, others[at]),
    ]);
  return runsOf(hunk).flatMap((run) => [
    ...rows(run.old, run.new),
    ...(run.changed ? rows(run.new, run.old) : []),
  ]);
}

const gutter = (line, at) => h(`span.line-number.${line.kind}`, at);
const textOf = (line) => line.pieces.map(([, text]) => text).join("");

function code(line, other) {
  const paired = other && other !== line;
  const [from, to] = paired ? changedPart(textOf(line), textOf(other)) : [0, 0];
  const part = (start, end) => coloured(slice(line.pieces, start, end));
  const remark = line.unended
    ? "no newline at end of file"
    : paired && line.crlf && !other.crlf && "CRLF";
  return h(
    `span.line.${line.kind}`,
    to > from ? [part(0, from), h("mark", part(from, to)), part(to, Infinity)] : part(0, Infinity),
    remark && h("span.comment", `  (${remark})`),
  );
}

/** The words of `text` between what it shares with `other` at the start and at the end. */
function changedPart(text, other) {
  const [own, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{N}_]+|./gsu) ?? []);
  const shorter = Math.min(own.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shorter && own[head] === theirs[head]) head++;
  while (head + tail < shorter && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const before = own.slice(0, head).join("");
  const after = own.slice(own.length - tail).join("");
  const rewritten = (before + after).trim().length < text.trim().length / 4;
  return rewritten ? [0, 0] : [before.length, text.length - after.length];
}

function slice(pieces, start, end) {
  let at = 0;
  return pieces.flatMap(([kind, text]) => {
    const part = text.slice(Math.max(0, start - at), Math.max(0, end - at));
    at += text.length;
    return part ? [[kind, part]] : [];
  });
}
