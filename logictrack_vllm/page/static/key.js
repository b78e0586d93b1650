// The API key. It is kept in memory alone, and sent in a header alone.

import { byId, onSubmit } from "./dom.js";

export let key = "";
const waiting = [];

/** Resolves once the user has entered one. */
export function newKey(signal) {
  byId("key-help").textContent = key
    ? "The server refused that key. Try another."
    : "This server needs its API key. The page forgets it when you leave.";
  byId("unlock").hidden = false;
  byId("key").focus();
  return new Promise((resolve, reject) => {
    waiting.push(resolve);
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}

onSubmit(byId("unlock"), () => {
  key = byId("key").value.trim();
  byId("unlock").reset();
  byId("unlock").hidden = true;
  for (const resolve of waiting.splice(0)) resolve();
});
