// What outlives the page: the tab's own store, for a reload, and files.

import { blankReport, Failure } from "./client.js";
import { html } from "./dom.js";
import { fail } from "./notices.js";

/** Not `localStorage`: on a shared computer, one person's case must not greet the next. */
export function keep(name, value) {
  try {
    sessionStorage.removeItem(slot(name)); // Or a full store would bring back an older value.
    sessionStorage.setItem(slot(name), JSON.stringify(value));
  } catch {
    const detail = "The browser has no room for it, or stores nothing. Download what you need.";
    fail(new Failure("This will not survive a reload", detail));
  }
}

export function kept(name) {
  try {
    return JSON.parse(sessionStorage.getItem(slot(name)));
  } catch {
    return null;
  }
}

/** Behind a proxy, several servers may share one origin. */
function slot(name) {
  return `${location.pathname}:${name}`;
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadTrace(record) {
  download(`${fileName(record)}.json`, `${JSON.stringify(record)}\n`);
}

export async function downloadReport(record) {
  const saved = { source: location.host, entries: [record], unreadable: [] };
  // With no "<" left, no text can close the script element that holds it.
  const data = JSON.stringify(saved).replaceAll("<", "\\u003c");
  const report = (await blankReport()).replace(">null</script>", () => `>${data}</script>`);
  download(`${fileName(record)}.html`, report);
}

function fileName({ time, logictrack: trace }) {
  const stamp = time?.slice(0, "2027-01-31T23:59:59".length).replaceAll(":", "");
  return [trace.rules?.name ?? "logictrack", stamp].filter(Boolean).join("-");
}
