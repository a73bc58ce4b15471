// The form that submits a goal.

import { post } from "./api.js";
import { chooser, fill, h, problem } from "./dom.js";
import { repoPicker } from "./repositories.js";

const KINDS = { change: "Change", ask: "Ask" };
const HINTS = {
  change: "Describe a change. You get one tested patch to review.",
  ask: "Ask about the code. You get an answer with citations.",
};

/** `follows` is the outcome of a goal to continue. */
export function composer(server, { autofocus = false, follows } = {}) {
  let kind = "change";
  const text = h("textarea.goal-text", {
    name: "goal",
    ariaLabel: "Goal",
    placeholder: HINTS[kind],
    autofocus,
  });
  const kinds = chooser(".segments", "Kind of goal", KINDS, kind, (chosen) => {
    kind = chosen;
    text.placeholder = HINTS[kind];
    text.focus();
  });
  const options = optionFields();
  const more = h("button.quiet", { type: "button", ariaExpanded: "false" }, "Options");
  more.onclick = () => {
    more.ariaExpanded = String(options.hidden);
    options.hidden = !options.hidden;
  };
  const repo = repoPicker(server, follows?.root);
  repo.hidden ||= Boolean(follows);
  const model = server.model ?? (server.shared ? "" : "No model: search, recipes and plans only");
  const submit = h("button.primary", "Submit");
  const trouble = h("div");
  const controls = h(
    ".row",
    kinds,
    repo,
    more,
    h("span.grow"),
    h("span.soft.small", model),
    submit,
  );
  const form = h("form.card.composer", text, controls, options, trouble);

  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      const { id } = await post("goals", { ...submission(form), kind, follows: follows?.id });
      location.hash = `#/goal/${id}`;
    } catch (error) {
      fill(trouble, problem(error));
    }
    submit.disabled = false;
  };
  return form;
}

function optionFields() {
  const modes = {
    "": "As configured",
    auto: "Only when the policy asks",
    interactive: "Before every change",
  };
  const choices = Object.entries(modes).map(([value, label]) => h("option", { value }, label));
  const steps = "steps:\n  - {id: test, capability: run_shell, args: {command: pytest -q}}";
  return h(
    ".options",
    { hidden: true },
    h("label", "Check command", h("input", { name: "check", placeholder: "pytest -q" })),
    h("label", "Ask me", h("select", { name: "mode" }, choices)),
    h(
      "label",
      "Attempts",
      h("input", { name: "attempts", type: "number", min: 1, placeholder: "1" }),
    ),
    h(
      "label",
      "Most dollars",
      h("input", { name: "dollars", type: "number", min: 0, step: "any" }),
    ),
    h(
      "label.wide",
      "Your own plan, in YAML or JSON",
      h("textarea.mono", { name: "plan", rows: 4, placeholder: steps }),
    ),
  );
}

function submission(form) {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  const { attempts = 1, dollars, ...fields } = Object.fromEntries(given);
  const budget = dollars && { dollars: Number(dollars) };
  return { ...fields, attempts: Number(attempts), budget, attended: true };
}
