// The questions that a goal is waiting on.

import { post } from "../api.js";
import { value } from "../content.js";
import { action, h, icon, reconcile } from "../dom.js";
import { number } from "../format.js";

const SHOWN = 5;

export function approvals(parent, goal) {
  const waiting = goal.outcome.approvals;
  const rest = waiting.length > SHOWN ? [{ id: "rest", more: waiting.length - SHOWN }] : [];
  const render = (item) =>
    item.more ? h("p.soft", `${number(item.more)} more wait behind these.`) : approval(goal, item);
  reconcile(parent, [...waiting.slice(0, SHOWN), ...rest], (item) => item.id, render);
  parent.hidden = !waiting.length;
}

function approval(goal, { id, reason, capability, arguments: given }) {
  const why = h("input.grow", { placeholder: "If you deny it, tell the model why", ariaLabel: "Reason" });
  const decide = (granted) => () => post(`${goal.base}/approvals/${id}`, { granted, reason: why.value });
  return h(
    "section.notice.waiting.stack.approval",
    { role: "alert" },
    h(".row", icon("waiting"), h("b", "Allow ", h("code", capability), "?"), h("span.soft", reason)),
    value(given),
    h(".row", action("button.primary", "Approve", decide(true)), action("button", "Deny", decide(false)), why),
  );
}
