// Numbers and times, as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value = 0) => value.toLocaleString("en");
export const counted = (count = 0, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const folderName = (path) => path?.split("/").pop() ?? "";
export const moment = (seconds) => new Date(seconds * 1000).toLocaleString();

const tokens = (usage) =>
  `${compact.format((usage.input_tokens ?? 0) + (usage.output_tokens ?? 0))} tokens`;

export const dollars = (amount = 0) =>
  amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;

/** The figures of a model's usage, or none if no model took part. */
export const spending = (usage) =>
  usage.turns ? [counted(usage.turns, "turn"), tokens(usage), dollars(usage.dollars)] : [];

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${Math.floor(seconds % 60)}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function ago(then) {
  const minutes = Math.floor((Date.now() / 1000 - then) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(then * 1000).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}
