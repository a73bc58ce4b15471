// The plan as a graph. Only the nodes that changed are redrawn.

import { fill, h, icon, svg, visible } from "../dom.js";
import { duration } from "../format.js";
import { arrange, edge, neighbour } from "./layout.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Graph {
  #edges = svg("path", { class: "edges" });
  #chosenEdges = svg("path", { class: "chosen-edges" });
  #sheet = h(".sheet", { role: "group", ariaLabel: "Steps" });
  element = h(".graph", this.#sheet);
  #buttons = new Map();
  #layout = null;
  #shape = "";
  #chosen = null;

  constructor(goal, choose, signal) {
    this.goal = goal;
    this.#sheet.append(svg("svg", { "aria-hidden": true }, this.#edges, this.#chosenEdges));
    this.#sheet.onclick = ({ target }) =>
      target.closest(".node") && choose(target.closest(".node").value);
    this.#sheet.onkeydown = (event) => {
      if (!ARROWS[event.key] || event.altKey) return;
      event.preventDefault();
      const next = neighbour(this.#layout.boxes, event.target.value, ARROWS[event.key]);
      choose(next);
      this.#buttons.get(next).focus();
    };
    addEventListener("resize", () => this.element.offsetParent && this.draw(this.#chosen), {
      signal,
    });
  }

  draw(chosen) {
    const { nodes, run } = this.goal;
    const shape = `${run} ${nodes.size} ${this.element.offsetWidth}`;
    const moved = shape !== this.#shape;
    if (moved) this.#arrange();
    for (const node of nodes.values()) this.#paint(node);
    if (moved || chosen !== this.#chosen) this.#choose(chosen);
    this.#shape = shape;
  }

  #arrange() {
    const { nodes } = this.goal;
    const layout = (this.#layout = arrange([...nodes.values()], this.element.clientWidth));
    this.#sheet.classList.toggle("dense", layout.dense);
    Object.assign(this.#sheet.style, { width: `${layout.width}px`, height: `${layout.height}px` });
    for (const [id, button] of this.#buttons) {
      if (!nodes.has(id) && this.#buttons.delete(id)) button.remove();
    }
    for (const [id, { x, y, width, height }] of layout.boxes) {
      const button =
        this.#buttons.get(id) ?? this.#sheet.appendChild(h("button", { value: id, tabIndex: -1 }));
      Object.assign(button.style, {
        left: `${x}px`,
        top: `${y}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
      this.#buttons.set(id, Object.assign(button, { painted: null }));
    }
    this.#edges.setAttribute("d", layout.dense ? "" : this.#path(() => true));
  }

  #paint(node) {
    const button = this.#buttons.get(node.id);
    const ticking = node.status === "running" && !this.#layout.dense;
    if (button.painted === node && !ticking) return;
    const label = visible(`${node.title}: ${node.status}`);
    const title = `${label}\n${visible(node.brief)}`;
    Object.assign(button, {
      className: `node ${node.status}`,
      ariaLabel: label,
      title,
      painted: node,
    });
    if (this.#layout.dense) return button.replaceChildren();
    const took = node.started && duration((node.finished ?? this.goal.now) - node.started);
    const note = [!node.stage && node.brief.split(" ")[0], took].filter(Boolean).join(" · ");
    // A new icon would restart its spin.
    if (button.firstChild?.classList.contains(node.status)) fill(button.lastChild, note);
    else fill(button, icon(node.status), h("span.clip", node.title), h("span.note.clip", note));
  }

  #choose(id) {
    Object.assign(this.#buttons.get(this.#chosen) ?? {}, { ariaPressed: "false", tabIndex: -1 });
    Object.assign(this.#buttons.get(id) ?? {}, { ariaPressed: "true", tabIndex: 0 });
    this.#chosen = id;
    if (id) this.#reveal(this.#layout.boxes.get(id));
    this.#chosenEdges.setAttribute(
      "d",
      this.#path((from, to) => from === id || to === id),
    );
  }

  /** Unlike scrollIntoView, this leaves the page where it is. */
  #reveal(box) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    if (box.x < scrollLeft || box.x + box.width > scrollLeft + clientWidth) {
      this.element.scrollLeft = box.x + (box.width - clientWidth) / 2;
    }
    if (box.y < scrollTop || box.y + box.height > scrollTop + clientHeight) {
      this.element.scrollTop = box.y + (box.height - clientHeight) / 2;
    }
  }

  #path(wanted) {
    const { boxes } = this.#layout;
    const edgesTo = ({ id, needs }) =>
      needs
        .filter((need) => wanted(need, id) && boxes.has(need))
        .map((need) => edge(boxes.get(need), boxes.get(id)));
    return [...this.goal.nodes.values()].flatMap(edgesTo).join("");
  }
}
