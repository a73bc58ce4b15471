// One goal, kept live from the server's pictures of it.

import { follow, query } from "../api.js";
import { card, chooser, fill, h, problem } from "../dom.js";
import { counted, number } from "../format.js";
import { approvals } from "../goal/approvals.js";
import { costs } from "../goal/costs.js";
import { Graph } from "../goal/graph.js";
import { Heading } from "../goal/heading.js";
import { review } from "../goal/review.js";
import { StepPanel } from "../goal/step.js";
import { Timeline } from "../goal/timeline.js";
import { every } from "../timing.js";

const ENDED = ["succeeded", "failed", "cancelled"];
const TICK_MS = 1000;

export function goalPage({ id = "", parameters, server, news, signal }) {
  const base = `goals/${encodeURIComponent(id)}`;
  let clockOffset = 0;
  const goal = {
    base,
    outcome: null,
    ended: false,
    run: null,
    /** By the server's clock. */
    get now() {
      return Date.now() / 1000 + clockOffset;
    },
    nodes: new Map(),
    spans: new Map(),
  };
  const view = { tab: parameters.tab, step: parameters.step };
  const heading = new Heading(goal, server);
  const graph = new Graph(goal, choose, signal);
  const timeline = new Timeline(goal, choose);
  const panel = new StepPanel(goal);
  const asking = h(".stack");
  const tally = h("span.small.soft");
  const otherTab = h("div");
  const drawings = h(
    ".stack",
    card("Steps", tally, graph.element),
    card("Timeline", null, timeline.element),
  );
  const workings = h(".workings", drawings, panel.element);
  const others = { changes: () => review(goal, server), cost: () => costs(goal) };
  const tab = () => (Object.hasOwn(others, view.tab) ? view.tab : "plan");
  const patchMark = h("span.dot", { hidden: true, title: "There is a patch to review" });
  const names = { plan: "Plan", changes: ["Changes", patchMark], cost: "Cost" };
  const tabs = chooser(".tabs", "View", names, tab(), (chosen) => {
    remember({ tab: chosen });
    showTab();
  });
  const page = h(".stack", { hidden: true }, heading.element, asking, tabs, workings, otherTab);
  let following;

  function remember(change) {
    history.replaceState(null, "", `#/goal/${id}${query(Object.assign(view, change))}`);
  }

  function choose(step) {
    remember({ step });
    draw();
  }

  function showTab() {
    workings.hidden = tab() !== "plan";
    const place = h("div");
    fill(otherTab, place).hidden = !workings.hidden;
    if (!workings.hidden) return draw();
    others[tab()]()
      .catch(problem)
      .then((content) => fill(place, content));
  }

  function draw() {
    heading.tick();
    if (workings.hidden) return;
    const nodes = [...goal.nodes.values()];
    const chosen = goal.nodes.get(view.step) ?? mostTelling(nodes, goal.outcome);
    const steps = nodes.filter(isStep);
    const done = steps.filter((step) => step.status === "succeeded").length;
    fill(tally, steps.length && `${number(done)} of ${counted(steps.length, "step")} done`);
    graph.draw(chosen?.id);
    timeline.draw(chosen?.id);
    panel.show(chosen);
  }

  function take(picture) {
    const fresh = picture.run !== goal.run;
    const wasEnded = goal.ended;
    if (fresh) for (const known of [goal.nodes, goal.spans]) known.clear();
    for (const node of picture.nodes) goal.nodes.set(node.id, node);
    for (const span of picture.spans) goal.spans.set(span.id, span);
    goal.run = picture.run;
    clockOffset = picture.now - Date.now() / 1000;
    page.hidden = false;
    if (picture.outcome) {
      Object.assign(goal, {
        outcome: picture.outcome,
        ended: ENDED.includes(picture.outcome.status),
      });
      patchMark.hidden = !goal.ended || goal.outcome.tree === goal.outcome.base;
      heading.draw(picture);
      approvals(asking, goal);
    }
    panel.hear(picture.sayings);
    if (goal.ended) following.abort();
    if (fresh || goal.ended !== wasEnded) showTab();
    else draw();
  }

  function start() {
    following?.abort();
    following = new AbortController();
    follow(`${base}/pictures`, AbortSignal.any([signal, following.signal]), (_, picture) =>
      take(picture),
    ).catch((error) => (fill(page, problem(error)).hidden = false));
  }

  // A goal that has ended comes back to life when it is retried, from here or from anywhere.
  const onGoal = ({ detail }) => {
    if (goal.ended && detail.id === goal.outcome.id && detail.run > goal.run) start();
  };
  news.addEventListener("goal", onGoal, { signal });
  every(TICK_MS, signal, () => goal.outcome && !goal.ended && draw());
  start();
  return page;
}

const isStep = (node) => !node.stage;

/** The step to show until the user picks one. */
function mostTelling(nodes, { error }) {
  const having = (status) => nodes.find((node) => node.status === status);
  const lastDone = nodes.findLast((node) => isStep(node) && node.status !== "skipped");
  const failure = error ? nodes.findLast((node) => node.status === "failed") : null;
  return having("waiting") ?? having("running") ?? failure ?? lastDone ?? nodes[0];
}
