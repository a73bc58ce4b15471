// Keyboard shortcuts. None of them approves, applies or cancels anything.

const FIELDS = "input:not([type=checkbox]), textarea, select";

export function installKeys() {
  const help = document.getElementById("keys");
  const shortcuts = {
    n: () => visit("#/?new", ".goal-text"),
    "/": () => visit("#/search", ".query"),
    g: () => (location.hash = "#/"),
    a: () => (location.hash = "#/agents"),
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    "?": () => help.showModal(),
  };
  document.getElementById("help").onclick = shortcuts["?"];
  document.getElementById("close-keys").onclick = () => help.close();
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
    if (event.target.matches(FIELDS)) {
      if (event.key === "Escape") event.target.blur();
    } else if (Object.hasOwn(shortcuts, event.key)) {
      event.preventDefault();
      shortcuts[event.key]();
    }
  });
}

function visit(address, field) {
  const here = document.querySelector(field);
  if (here) here.focus();
  else location.hash = address;
}

function moveFocus(by) {
  const items = [...document.querySelectorAll(".item")].filter((item) => item.offsetParent);
  const at = items.indexOf(document.activeElement.closest(".item"));
  items[Math.max(0, at + by)]?.focus();
}
