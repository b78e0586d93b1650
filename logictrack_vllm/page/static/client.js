// Talks to the server that served the page. Every URL is relative, so a proxy may add a prefix.

const TITLES = {
  400: "The server could not take this problem",
  401: "The server needs an API key",
  429: "The server is busy",
};

/** What went wrong, in words for the user. */
export class Failure extends Error {
  constructor(title, detail, status) {
    super(detail);
    this.title = title;
    this.status = status;
  }
}

export class Client {
  /** Kept in memory alone, and sent in a header alone. */
  key = "";

  async get(path) {
    return (await this.#fetch(path, {})).json();
  }

  /** Yields the server's events, `thinking` while the model thinks, and last `finished`. */
  async *ask({ problem, model, rules }, signal) {
    const body = JSON.stringify({
      model: model || undefined,
      messages: [{ role: "user", content: problem }],
      stream: true,
      logictrack: { events: true, rules: rules || undefined },
    });
    const response = await this.#fetch("chat/completions", { method: "POST", body, signal });
    for await (const chunk of chunks(response)) {
      if (chunk.error) throw refusal(chunk.error.code, chunk.error.message);
      if (chunk.logictrack_event) yield chunk.logictrack_event;
      if (chunk.choices?.[0]?.delta?.reasoning) yield { type: "thinking" };
      if (chunk.logictrack) return yield { type: "finished", trace: chunk.logictrack };
    }
    throw brokenStream();
  }

  async #fetch(path, options) {
    const headers = { "Content-Type": "application/json" };
    if (this.key) headers.Authorization = `Bearer ${this.key}`;
    const response = await fetch(`../v1/${path}`, { ...options, headers }).catch(() => {
      throw new Failure("The server cannot be reached", "Check that it is running, and try again.");
    });
    if (response.ok) return response;
    // A proxy's error is seldom JSON.
    const body = await response.json().catch(() => null);
    throw refusal(response.status, body?.error?.message);
  }
}

function refusal(status, message) {
  const fallback = status === 429 ? "Try again in a moment." : `It answered with status ${status}.`;
  return new Failure(TITLES[status] ?? "The server failed", message || fallback, status);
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
