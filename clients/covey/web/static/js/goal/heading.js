// What a goal is, how it stands, what it answered, and what can be done with it.

import { get, post } from "../api.js";
import { composer } from "../composer.js";
import { block, excerpt, prose, withCode } from "../content.js";
import { action, fill, folded, h, icon, pill, visible } from "../dom.js";
import { capitalised, duration, folderName, moment, spending } from "../format.js";

const TITLE_CHARACTERS = 200;

export class Heading {
  element = h(".stack");
  #elapsed = h("span");
  #top = h(".heading");
  #below = h(".stack");
  #actionsAreForEnded = null;

  constructor(goal, server) {
    Object.assign(this, { goal, server });
    fill(this.element, this.#top, this.#below);
  }

  draw({ answer, follows }) {
    const { outcome, base } = this.goal;
    const title = outcome.goal.split("\n")[0].slice(0, TITLE_CHARACTERS);
    document.title = `${visible(title)} · Covey`;
    // Cost changes at every turn; the buttons must not lose the focus to that.
    if (this.#actionsAreForEnded !== this.goal.ended) {
      this.#actionsAreForEnded = this.goal.ended;
      fill(this.#top, h(".grow"), h(".row", this.#actions()));
    }
    const earlier = follows && h("p.small.soft.clip", `Follows “${follows}”`);
    fill(this.#top.firstChild, earlier, h("h1", title), this.#facts());
    const { error, notes, citations } = outcome;
    const result = [
      answer.length && prose(answer),
      ...citations.map((cited, at) => citation(base, cited, at)),
      ...notes.map((note) => h("p.small.soft", withCode(note))),
    ];
    const parts = [
      title !== outcome.goal &&
        folded("whole", h("summary.soft", "The whole goal"), () => block(outcome.goal)),
      error && h(`.notice.${outcome.status}`, h("code.toned", error.code), h("pre", error.message)),
      result.some(Boolean) && h("section.card.body.stack.answer", { ariaLabel: "Answer" }, result),
    ];
    fill(this.#below, parts).hidden = !parts.some(Boolean);
  }

  tick() {
    const { outcome, now } = this.goal;
    fill(this.#elapsed, duration((outcome.finished ?? now) - outcome.started));
  }

  #facts() {
    const { id, status, root, usage, started, verified, tree, base } = this.goal.outcome;
    const unverified = !verified && this.goal.ended && tree !== base;
    this.#elapsed.title = `Started ${moment(started)}`;
    this.tick();
    return h(
      ".row.facts",
      pill(status, icon(status), capitalised(status)),
      verified &&
        pill("succeeded", { title: "The check passed on exactly this patch" }, "Verified"),
      unverified && pill("plain", "Not verified"),
      h("code", id),
      root && h("span", { title: root }, folderName(root)),
      this.#elapsed,
      spending(usage).map((figure) => h("span", figure)),
    );
  }

  #actions() {
    const { outcome, base, ended } = this.goal;
    if (!ended) return action("button", "Cancel goal", () => post(`${base}/cancel`));
    const served = this.server.repositories.includes(outcome.root);
    const retry = action("button", "Retry", () => post(`${base}/retry`, { attended: true }));
    const followUp = action("button", "Follow up", async () => {
      if (!this.#below.querySelector(".composer"))
        this.#below.append(composer(this.server, { follows: outcome }));
      this.#below.hidden = false;
      this.#below.querySelector(".goal-text").focus();
    });
    return [
      outcome.status !== "succeeded" && (served || !outcome.root) && retry,
      served && followUp,
    ];
  }
}

function citation(base, { path, start_line, end_line }, index) {
  const summary = h("summary.mono", `${path}:${start_line}-${end_line}`);
  return folded("citation", summary, async () => excerpt(await get(`${base}/citations/${index}`)));
}
