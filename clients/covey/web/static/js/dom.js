// Builds elements. A string only ever becomes a text node, never markup.

// Control characters, and those that reorder or hide the text around them.
const UNSEEN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]/g;
const ICONS = {
  succeeded: "M8 1.5a6.5 6.5 0 1 0 .01 0M5.2 8.2l2 2 3.6-4",
  failed: "M8 1.5a6.5 6.5 0 1 0 .01 0M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4",
  cancelled: "M8 1.5a6.5 6.5 0 1 0 .01 0M3.6 12.4l8.8-8.8",
  skipped: "M8 1.5a6.5 6.5 0 1 0 .01 0M5.5 8h5",
  waiting: "M8 1.5a6.5 6.5 0 1 0 .01 0M6.5 5.8v4.4m3-4.4v4.4",
  pending: "M8 1.5a6.5 6.5 0 1 0 .01 0",
  running: "M8 1.5a6.5 6.5 0 1 0 6.5 6.5",
};
const TOAST_MS = 7000;

export function visible(text) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replaceAll("\r\n", "\n").replace(UNSEEN, escaped);
}

/** `h("a.pill", {href}, "text", child)`. The properties are optional; empty children are dropped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child) fragment.append(child instanceof Node ? child : visible(child));
  }
  element.replaceChildren(fragment);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function icon(status) {
  const attributes = {
    class: `icon ${status}`,
    viewBox: "0 0 16 16",
    role: "img",
    "aria-label": status,
  };
  return svg("svg", attributes, svg("path", { d: ICONS[status] }));
}

export const pill = (tone, ...content) => h(`span.pill.${tone}`, ...content);

export const card = (title, aside, ...content) =>
  h("section.card", h("header", h("h2.grow", title), aside), ...content);

export const problem = (error) => h(".notice.failed", { role: "alert" }, error.message);

let toastTimer;

export function toast(tone, message) {
  const element = document.getElementById("toast");
  Object.assign(fill(element, message), { className: `notice ${tone}`, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), TOAST_MS);
}

/** A button that cannot be pressed twice at once, and says why its work failed. */
export function action(selector, label, work) {
  const button = h(selector, { type: "button" }, label);
  button.onclick = async () => {
    button.disabled = true;
    await work().catch((error) => toast("failed", error.message));
    button.disabled = false;
  };
  return button;
}

/** One of several buttons is pressed. `choices` maps each value to its label. */
export function chooser(selector, label, choices, chosen, onChoose) {
  const buttons = Object.entries(choices).map(([value, text]) => {
    const onclick = () => {
      press(value);
      onChoose(value);
    };
    return h("button", { type: "button", value, onclick }, text);
  });
  const press = (value) => buttons.forEach((b) => (b.ariaPressed = String(b.value === value)));
  press(chosen);
  return h(selector, { role: "group", ariaLabel: label }, buttons);
}

/** A `details` whose content is made when it is first opened. */
export function folded(selector, summary, makeContent, open = false) {
  const details = h(`details.${selector}`, { open }, summary);
  const load = async () => details.append(await Promise.resolve().then(makeContent).catch(problem));
  if (open) load();
  else details.addEventListener("toggle", load, { once: true });
  return details;
}

/** Makes `parent` hold one element an item. Those of unchanged items stay, and focus stays too. */
export function reconcile(parent, items, keyOf, render) {
  const old = new Map([...parent.children].map((element) => [element.dataset.key, element]));
  const focused = document.activeElement;
  let refocus;
  const elements = items.map((item) => {
    const key = keyOf(item);
    const source = JSON.stringify(item);
    const before = old.get(key);
    if (before?.source === source) return before;
    const element = Object.assign(render(item, before), { source });
    element.dataset.key = key;
    if (before?.contains(focused)) refocus = element.querySelector("summary") ?? element;
    return element;
  });
  const kept = new Set(elements);
  for (const element of old.values()) if (!kept.has(element)) element.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  refocus?.focus({ preventScroll: true });
}
