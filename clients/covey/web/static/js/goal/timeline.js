// Which agent ran what, and when.

import { fill, h, visible } from "../dom.js";
import { duration, number } from "../format.js";

const MOST_SPANS = 3000;
const ROW_PIXELS = 21;
const TRACK_PIXELS = 130;
const MOST_ROWS = 32;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** A bar that takes less of the width than this has no room for words. */
const LABELLED = 0.07;

export class Timeline {
  #tracksElement = h("div");
  #ticks = h(".ticks");
  #note = h("span.soft");
  element = h(".timeline", this.#tracksElement, h(".axis", this.#note, this.#ticks));
  #tracks = new Map();
  #bars = new Map();

  constructor(goal, choose) {
    this.goal = goal;
    this.element.onclick = ({ target }) => target.span && choose(target.span.node);
    this.element.onpointerover = ({ target }) =>
      target.span && (target.title = this.#describe(target.span));
  }

  draw(chosen) {
    const { outcome, now } = this.goal;
    const spans = [...this.goal.spans.values()]
      .slice(-MOST_SPANS)
      .sort((a, b) => a.started - b.started);
    const cut = spans.length < this.goal.spans.size;
    const start = cut ? spans[0].started : outcome.started;
    const total = Math.max(
      outcome.finished ? outcome.finished - start : withRoom(now - start),
      0.001,
    );
    const byAgent = Map.groupBy(spans, trackNamer(spans));
    dropAbsent(this.#tracks, new Set(byAgent.keys()));
    dropAbsent(this.#bars, new Set(spans.map((span) => span.id)));
    for (const [name, own] of byAgent) {
      const place = this.#track(name).lastChild;
      const rows = pack(own, now);
      const count = Math.max(...rows) + 1;
      const pitch = Math.min(ROW_PIXELS, TRACK_PIXELS / count);
      place.style.height = `${count * pitch - 2}px`;
      own.forEach((span, at) => {
        const bar = this.#bars.get(span.id) ?? this.#bars.set(span.id, h("div")).get(span.id);
        if (bar.parentNode !== place) place.append(bar);
        const share = ((span.finished ?? now) - span.started) / total;
        const label = share > LABELLED && pitch === ROW_PIXELS ? this.#label(span) : "";
        const className = `span ${span.status} ${span.node === chosen ? "chosen" : ""}`;
        const look = [className, label, span.started - start, total, share, rows[at], pitch].join();
        if (Object.assign(bar, { span }).look === look) return;
        Object.assign(fill(bar, label), { look, className });
        Object.assign(bar.style, {
          left: `min(${(100 * (span.started - start)) / total}%, 100% - 3px)`,
          width: `${100 * share}%`,
          top: `${rows[at] * pitch}px`,
          height: `${pitch === ROW_PIXELS ? pitch - 3 : pitch - 1}px`,
        });
      });
    }
    fill(
      this.#note,
      cut && `The last ${number(MOST_SPANS)} calls`,
      !spans.length && "Nothing has run.",
    );
    fill(
      this.#ticks,
      TICKS.map((part) => h("span", duration(start - outcome.started + part * total))),
    );
  }

  #track(name) {
    if (!this.#tracks.has(name)) {
      const track = h(".track", h("span.clip.soft", { title: name }, name), h(".bars"));
      this.#tracks.set(name, this.#tracksElement.appendChild(track));
    }
    return this.#tracks.get(name);
  }

  #label(span) {
    return (!span.id.includes("/") && this.goal.nodes.get(span.node)?.title) || span.brief;
  }

  #describe(span) {
    const took = duration((span.finished ?? this.goal.now) - span.started);
    return visible(`${span.brief}\n${span.status}, ${took}, on ${span.agent ?? span.role}`);
  }
}

/** While a goal runs, the axis grows by doubling, so that bars stay put in between. */
const withRoom = (seconds) => 2 ** Math.ceil(Math.log2(Math.max(seconds, 4)));

/** A call's agent is known once it ends. Until then it goes with its role's, if there is just one. */
function trackNamer(spans) {
  const agents = new Map(spans.map((span) => [span.role, new Set()]));
  for (const { role, agent } of spans) if (agent) agents.get(role).add(agent);
  return ({ role, agent }) =>
    agent ?? (agents.get(role).size === 1 ? [...agents.get(role)][0] : role);
}

/** A row for each span, so that those that overlap in time do not cover each other. */
function pack(spans, now) {
  const ends = [];
  return spans.map((span, at) => {
    const free = ends.findIndex((end) => end <= span.started);
    const row = free >= 0 ? free : ends.length < MOST_ROWS ? ends.length : at % MOST_ROWS;
    ends[row] = span.finished ?? now;
    return row;
  });
}

function dropAbsent(elements, present) {
  for (const [key, element] of elements) {
    if (!present.has(key) && elements.delete(key)) element.remove();
  }
}
