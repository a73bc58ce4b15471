// The questions that a goal is waiting on.

import { get, post } from "../api.js";
import { asText } from "../content.js";
import { action, fill, h, icon, reconcile } from "../dom.js";
import { number } from "../format.js";

const SHOWN = 5;
/** The next question appears where the last one was: a double click must not answer it. */
const ARMING_MS = 500;

export function approvals(parent, goal) {
  const waiting = goal.outcome.approvals;
  const rest = waiting.length > SHOWN ? [{ id: "rest", more: waiting.length - SHOWN }] : [];
  const render = (item) =>
    item.more ? h("p.soft", `${number(item.more)} more wait behind these.`) : approval(goal, item);
  reconcile(parent, [...waiting.slice(0, SHOWN), ...rest], (item) => item.id, render);
  parent.hidden = !waiting.length;
}

function approval(goal, { id, reason, capability, arguments: given }) {
  const why = h("input.grow", {
    placeholder: "If you deny it, tell the model why",
    ariaLabel: "Reason",
  });
  const address = `${goal.base}/approvals/${id}`;
  const decide = (granted) => () => post(address, { granted, reason: why.value });
  const approve = action("button.primary", "Approve", decide(true));
  approve.disabled = true;
  setTimeout(() => (approve.disabled = false), ARMING_MS);
  const request = h("div", whole(given));
  const show = ({ diff, plan }) =>
    (diff || plan) && fill(request, h("pre.well", plan ?? marked(diff)));
  // Without a preview, the arguments say it all.
  get(address).then(show, console.warn);
  return h(
    "section.notice.waiting.stack.approval",
    { role: "alert" },
    h(
      ".row",
      icon("waiting"),
      h("b", "Allow ", h("code", capability), "?"),
      h("span.soft", reason),
    ),
    request,
    h(".row", approve, action("button", "Deny", decide(false)), why),
  );
}

/** Nothing is cut or folded: the user must not approve what they were not shown. */
function whole(given) {
  return h(
    "dl.values",
    Object.entries(given).map(([name, data]) => [
      h("dt", name),
      h("dd", h("pre.well", asText(data))),
    ]),
  );
}

function marked(diff) {
  const tones = { "+": "span.added.toned", "-": "span.removed.toned" };
  return diff.split(/(?<=\n)/).map((line) => h(tones[line[0]] ?? "span", line));
}
