// When to do work again.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `work`, never twice at once nor within `ms`. Calls in between lead to one more run. */
export function coalesced(ms, work) {
  let [busy, again] = [false, false];
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work();
        await pause(ms);
      }
    } finally {
      busy = false;
    }
  };
}

/** Repeats `work` until `signal` aborts, but not in a hidden tab. */
export function every(ms, signal, work) {
  const timer = setInterval(() => document.hidden || work(), ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}
