// The patch: read it, pick files and hunks, apply it, undo it.

import { get, post, send } from "../api.js";
import { action, chooser, fill, folded, h, pill, toast } from "../dom.js";
import { counted, number } from "../format.js";
import { repoPicker } from "../repositories.js";
import { hunkGrid } from "./hunks.js";

const LAYOUTS = { split: "Side by side", unified: "Unified" };
/** Files are open from the start until this many lines are showing. */
const OPEN_LINES = 1500;
const MODES = { 100644: "file", 100755: "executable", 120000: "symbolic link", 40000: "folder" };

export async function review(goal, server) {
  if (!goal.ended) return h(".card.empty", "The patch comes when the goal ends.");
  let { files, applied } = await get(`${goal.base}/diff`, { colour: true });
  if (!files.length) return h(".card.empty", "This goal changed no file.");
  /** For each file, whether each of its parts is taken: its hunks, or the whole. */
  const taken = files.map((file) => (file.divisible ? file.hunks : [file]).map(() => true));
  const list = h(".stack");
  const buttons = h(".row");
  const elsewhere = server.shared && !server.repositories.includes(goal.outcome.root);
  const target = elsewhere && server.repositories.length ? repoPicker(server) : null;

  const write = (verb, done, body) => async () => {
    const written = await post(`${goal.base}/${verb}`, body?.());
    applied = written.applied;
    toast(
      "succeeded",
      written.files.length
        ? `${done} ${counted(written.files.length, "file")}.`
        : "No file needed changing.",
    );
    drawButtons();
    buttons.lastChild.focus();
  };
  const whole = () => taken.flat().every(Boolean);
  const wanted = () => ({
    selection: whole() ? null : selectionOf(files, taken),
    repo: target?.value,
  });

  function drawButtons() {
    const apply = action(
      "button.primary",
      whole() ? "Apply patch" : "Apply selected",
      write("apply", "Changed", wanted),
    );
    apply.disabled = !taken.flat().some(Boolean);
    const undo = action("button", "Undo", write("undo", "Restored"));
    fill(
      buttons,
      applied
        ? [pill("succeeded", "Applied"), undo]
        : [target && Object.assign(target, { hidden: false }), apply],
    );
  }

  function drawFiles(layout) {
    let room = OPEN_LINES;
    fill(
      list,
      files.map((file, at) => {
        const lines = file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
        const open = lines <= room;
        if (open) room -= lines;
        return fileCard(file, taken[at], layout, open, drawButtons);
      }),
    );
  }

  const layout = innerWidth < 900 ? "unified" : "split";
  drawFiles(layout);
  drawButtons();
  const sum = (side) => files.reduce((total, file) => total + file[side], 0);
  const bar = h(
    ".row.review-bar",
    h("b", counted(files.length, "file")),
    tally({ added: sum("added"), removed: sum("removed") }),
    h("span.grow"),
    chooser(".segments", "Layout", LAYOUTS, layout, drawFiles),
    action("button", "Download patch", () => download(goal)),
    buttons,
  );
  return h(".stack", bar, list);
}

function selectionOf(files, taken) {
  const entries = files.flatMap(({ path }, at) => {
    const indexes = taken[at].flatMap((take, index) => (take ? [index] : []));
    return indexes.length ? [[path, indexes.length === taken[at].length ? null : indexes]] : [];
  });
  return Object.fromEntries(entries);
}

const tally = ({ added, removed }) => [
  h("span.added.toned.mono", `+${number(added)}`),
  h("span.removed.toned.mono", `−${number(removed)}`),
];

function fileCard(file, taken, layout, open, onPick) {
  const box = (label, change) => {
    const onchange = ({ target }) => {
      change(target.checked);
      mark();
      onPick();
    };
    return h("input", { type: "checkbox", ariaLabel: label, onchange });
  };
  const all = box(`Take ${file.path}`, (take) => taken.fill(take));
  const hunks = [];

  function mark() {
    all.checked = taken.every(Boolean);
    all.indeterminate = !all.checked && taken.some(Boolean);
    hunks.forEach((hunk, at) => {
      const take = taken[file.divisible ? at : 0];
      hunk.classList.toggle("left-out", !take);
      if (file.divisible) hunk.querySelector("input").checked = take;
    });
  }

  function content() {
    for (const [at, hunk] of file.hunks.entries()) {
      const pick =
        file.divisible && box(`Take hunk ${at + 1} of ${file.path}`, (take) => (taken[at] = take));
      hunks.push(h("div", h("label.hunk-header.mono", pick, hunk.header), hunkGrid(hunk, layout)));
    }
    mark();
    return h("div", hunks);
  }

  mark();
  const name = h("code.path", file.source ? `${file.source} → ${file.path}` : file.path);
  const summary = h("summary.item", all, name, remarks(file), h("span.grow"), tally(file));
  return folded("card.file", summary, content, open);
}

function remarks({ status, binary, old_mode, new_mode }) {
  const before = MODES[old_mode];
  const after = MODES[new_mode];
  const changed = before && after && before !== after;
  const kind = changed ? `${before} → ${after}` : !before && after !== "file" && after;
  return [status !== "modified" && status, binary && "binary", kind].map(
    (text) => text && pill("plain", text),
  );
}

async function download(goal) {
  const href = URL.createObjectURL(await (await send(`${goal.base}/patch`)).blob());
  h("a", { href, download: `${goal.outcome.id}.patch` }).click();
  URL.revokeObjectURL(href);
}
