// The live agents by role, with their load and queues.

import { get } from "../api.js";
import { card, fill, h, pill, problem, reconcile } from "../dom.js";
import { counted, number } from "../format.js";
import { coalesced, every } from "../timing.js";

const POLL_MS = 2000;

export function agentsPage({ signal }) {
  const [roles, news] = [h(".roles"), h("div")];

  async function load() {
    const { agents, queues } = await get("agents");
    const groups = [...Map.groupBy(agents, (agent) => agent.role)].map(([name, cards]) => ({
      name,
      cards: cards.map(({ idle_seconds, holds, ...steady }) => steady),
      queues: queues[name] ?? {},
    }));
    groups.sort((a, b) => a.name.localeCompare(b.name));
    reconcile(roles, groups, (group) => group.name, role);
    const hosts = new Set(agents.map((agent) => agent.host)).size;
    fill(news, h("p.soft", `${counted(agents.length, "agent")} on ${counted(hosts, "machine")}`));
  }

  const refresh = coalesced(0, () => load().catch((error) => fill(news, problem(error))));
  every(POLL_MS, signal, refresh);
  refresh();
  return h(".column.stack", h("div", h("h1", "Agents"), news), roles);
}

function role({ name, cards, queues }) {
  const queued = Object.entries(queues).filter(([, count]) => count);
  const waits = queued.map(([lane, count]) =>
    pill("waiting", `${number(count)} queued to ${lane}`),
  );
  const capabilities = [...new Set(cards.flatMap((agent) => agent.capabilities))];
  const chips = h(
    ".chips",
    capabilities.map((capability) => h("code", capability)),
  );
  return card(
    name,
    waits.length ? waits : pill("plain", "Queue empty"),
    h(".body.stack", cards.map(agent), chips),
  );
}

function agent({ id, host, pid, lanes, labels, draining }) {
  const tags = Object.entries(labels).map(([key, value]) => (value ? `${key}=${value}` : key));
  return h(
    "div",
    h(".row", h("code.grow.clip", id), draining && pill("waiting", "Draining")),
    h("p.small.soft.clip", [host, `pid ${pid}`, ...tags].join(" · ")),
    Object.entries(lanes).map(([lane, { busy, slots }]) => {
      const level = h("div");
      level.style.width = `${(100 * busy) / slots}%`;
      return h(".lane", h("span", lane), h(".meter", level), h("span.soft", `${busy} / ${slots}`));
    }),
  );
}
