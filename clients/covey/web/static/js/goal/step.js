// One step: what the model thought, the calls that it made, and what came of them.

import { get } from "../api.js";
import { prose, value } from "../content.js";
import { fill, folded, h, icon, pill, problem, reconcile } from "../dom.js";
import { duration, spending } from "../format.js";
import { coalesced } from "../timing.js";

const NEAR_END_PIXELS = 30;

export class StepPanel {
  #header = h("header");
  #entries = h(".stack");
  #live = h(".saying", { hidden: true });
  element = h(
    "aside.card.step",
    { ariaLabel: "Step" },
    this.#header,
    h(".body.stack", this.#entries, this.#live),
  );
  #node = null;
  /** By node, what it is saying that the log does not hold yet. */
  #sayings = new Map();

  constructor(goal) {
    this.goal = goal;
  }

  show(node) {
    this.element.hidden = !node;
    if (!node || node === this.#node) return;
    if (node.id !== this.#node?.id) fill(this.#entries);
    this.#node = node;
    fill(this.#header, h("h2.grow.clip", node.title), pill(node.status, node.status));
    this.#showLive();
    this.#load();
  }

  hear(sayings) {
    for (const [node, tree] of Object.entries(sayings)) this.#sayings.set(node, tree);
    if (this.#node?.id in sayings) this.#showLive();
  }

  /** Words that grow stay in view, unless the user has scrolled away from them. */
  #showLive() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    const tree = (this.#node.status === "running" && this.#sayings.get(this.#node.id)) || [];
    fill(this.#live, prose(tree)).hidden = !tree.length;
    if (tree.length && scrollTop + clientHeight > scrollHeight - NEAR_END_PIXELS) {
      this.element.scrollTop = this.element.scrollHeight;
    }
  }

  #load = coalesced(100, async () => {
    const node = this.#node;
    const detail = await get(`${this.goal.base}/steps/${encodeURIComponent(node.id)}`).catch(
      (error) => error,
    );
    if (node.id !== this.#node.id) return;
    const failed = detail instanceof Error;
    const entries = failed
      ? [{ key: "trouble", trouble: detail.message }]
      : entriesOf(node, detail);
    reconcile(this.#entries, entries, (entry) => entry.key, render);
  });
}

/** What the step was asked, then its thoughts and calls in order, then its result. */
function entriesOf(node, { thoughts, calls, usage, answer }) {
  const last = calls.findLast((call) => !call.nested);
  if (!last) return [{ key: "task", unstarted: node.brief }];
  const work = [
    ...thoughts.map((thought, at) => ({
      key: `thought ${at}`,
      at: thought.at,
      thought: thought.text,
    })),
    ...calls
      .filter((call) => call !== last)
      .map((call) => ({ key: call.span.id, at: call.at, call })),
  ];
  const { span, arguments: given, output, error } = last;
  return [
    { key: "task", task: { span, given, usage } },
    ...work.sort((a, b) => a.at - b.at),
    ...(span.finished ? [{ key: "result", result: { output, error, answer } }] : []),
  ];
}

function render({ trouble, unstarted, task, thought, call, result }, before) {
  if (trouble) return problem({ message: trouble });
  if (unstarted) return h("div", h("code", unstarted), h("p.soft", "This step has not run."));
  if (thought) return h("p.thought", thought);
  if (call) return callRow(call, before?.open);
  if (result) return h(".stack", h("h3.label", "Result"), outcome(result));
  const { span, given, usage } = task;
  const about = [span.agent ?? span.role, took(span), ...spending(usage)]
    .filter(Boolean)
    .join(" · ");
  const words = given.task;
  const isModelStep = span.capability === "reason" && typeof words === "string";
  const asked = isModelStep
    ? folded("call", h("summary", h("span.grow.clip", words), h("span.soft.small", "task")), () =>
        h("div", value(given)),
      )
    : [h("code", span.capability), value(given)];
  return h(".stack", h("p.small.soft", about), asked);
}

const took = (span) => span.finished && duration(span.finished - span.started);

function callRow({ span, arguments: given, output, error }, open) {
  const summary = h(
    "summary",
    icon(span.status),
    h("code.grow.clip", span.brief),
    h("span.soft.small", took(span)),
  );
  const content = () =>
    h(
      ".stack",
      value(given),
      span.finished && [h("h3.label", "Result"), outcome({ output, error })],
    );
  return folded("call", summary, content, open);
}

function outcome({ output, error, answer = [] }) {
  return [error && problem(error), answer.length ? prose(answer) : value(output)];
}
