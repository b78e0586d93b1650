// Talks to the server that served the page. Every URL is relative, so a proxy may add a prefix.

import { key, newKey } from "./key.js";

const TITLES = {
  400: "The server could not take this",
  403: "The server does not allow this",
  429: "The server is busy",
};

/** What went wrong, in words for the user. */
export class Failure extends Error {
  constructor(title, detail) {
    super(detail);
    this.title = title;
  }
}

export async function get(path) {
  return (await send(`../v1/${path}`)).json();
}

export async function post(path, body, signal) {
  return (await send(`../v1/${path}`, body, signal)).json();
}

export async function blankReport() {
  return (await send("blank-report")).text();
}

/** Yields the server's events, `thinking` while the model thinks, and last `finished`. */
export async function* answer(messages, { model, rules }, signal) {
  const logictrack = { events: true, rules: rules || undefined };
  const body = { model: model || undefined, messages, stream: true, logictrack };
  let content = "";
  for await (const chunk of chunks(await send("../v1/chat/completions", body, signal))) {
    const delta = chunk.choices?.[0]?.delta;
    content += delta?.content ?? "";
    if (chunk.error) throw refusal(chunk.error.code, chunk.error.message);
    if (chunk.logictrack_event) yield chunk.logictrack_event;
    if (delta?.reasoning) yield { type: "thinking" };
    if (chunk.logictrack)
      return yield { type: "finished", content, record: recordOf(chunk, messages) };
  }
  throw brokenStream();
}

/** Like a line of the server's trace log, so `replay` and `report` read it. */
function recordOf({ id, created, model, logictrack }, messages) {
  const time = new Date(created * 1000).toJSON();
  return { id, time, model, message: messages.at(-1).content, logictrack };
}

/** A request that lacks the key waits for it, and then goes again exactly as it was. */
async function send(url, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };
  const response = await fetch(url, options).catch(() => {
    throw new Failure("The server cannot be reached", "Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) return newKey(signal).then(() => send(url, body, signal));
  // A proxy's error is seldom JSON.
  const refused = await response.json().catch(() => null);
  throw refusal(response.status, refused?.error?.message);
}

function refusal(status, message) {
  const fallback = status === 429 ? "Try again in a moment." : `It answered with status ${status}.`;
  return new Failure(TITLES[status] ?? "The server failed", message || fallback);
}

function brokenStream() {
  return new Failure("The connection broke", "The reply ended before its verdict. Try again.");
}

/** Server-sent events. `EventSource` can neither post nor send a key. */
async function* chunks(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = (pending + read.value).split("\n");
      pending = lines.pop();
      for (const line of lines.filter((each) => each.startsWith("data:"))) {
        const data = line.slice("data:".length).trim();
        if (data !== "[DONE]") yield JSON.parse(data);
      }
    }
  } catch {
    throw brokenStream();
  }
}
