// The HTTP API. The token goes in a header, which EventSource cannot send, so streams use fetch.

import { pause } from "./timing.js";

const TOKEN = "covey-token";
const RETRY_MS = 2000;

export const session = new EventTarget();
export const signIn = (token) => localStorage.setItem(TOKEN, token);

class ApiError extends Error {
  constructor({ code, message }, status) {
    super(message);
    Object.assign(this, { code, status });
  }
}

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function send(path, options = {}) {
  const authorization = `Bearer ${localStorage.getItem(TOKEN) ?? ""}`;
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new ApiError({ message: "The server does not answer. Is `covey web` still running?" });
  });
  if (response.ok) return response;
  if (response.status === 401) session.dispatchEvent(new Event("refused"));
  // A proxy's errors are not JSON.
  const body = await response.json().catch(() => ({}));
  throw new ApiError(body.error ?? { message: `HTTP ${response.status}` }, response.status);
}

export const get = async (path, parameters = {}) => (await send(path + query(parameters))).json();

export const post = async (path, body = {}) =>
  (await send(path, { method: "POST", body: JSON.stringify(body) })).json();

/**
 * Passes on a stream's events until `signal` aborts, and reconnects when it breaks. It rejects only
 * if the request itself is at fault. A hidden tab lets go: a browser allows six connections a server.
 */
export async function follow(path, signal, onEvent, onBreak = () => {}) {
  while (!signal.aborted) {
    if (document.hidden) await new Promise((shown) => onVisibility(shown, signal));
    const attempt = new AbortController();
    const either = AbortSignal.any([signal, attempt.signal]);
    onVisibility(() => attempt.abort(), either);
    try {
      await read(await send(path, { signal: either }), onEvent);
    } catch (error) {
      if (error.status < 500) throw error;
      if (!either.aborted) console.warn(error);
    }
    if (either.aborted) continue;
    attempt.abort();
    onBreak();
    await pause(RETRY_MS);
  }
}

function onVisibility(listener, signal) {
  document.addEventListener("visibilitychange", listener, { once: true, signal });
}

async function read(response, onEvent) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [partial, name] = ["", ""];
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event: ")) name = line.slice(7);
      if (line.startsWith("data: ") && name !== "error") onEvent(name, JSON.parse(line.slice(6)));
    }
  }
}
