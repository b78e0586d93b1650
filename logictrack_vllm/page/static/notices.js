// What the page has to tell the user that is no part of an answer.

import { byId, html, replace } from "./dom.js";
import { prose } from "./lines.js";

/** For a screen reader, which would otherwise have to hunt for what changed. */
export function announce(text) {
  byId("news").append(html("p", {}, text));
}

export function failure({ title = "The page could not read the reply", message }) {
  const content = [html("h2", {}, title), html("p", {}, prose(message))];
  return html("div", { class: "card failure bad", role: "alert" }, content);
}

/** For a failure that has no place of its own on the page. */
export function fail(error) {
  replace(byId("failure"), failure(error)).scrollIntoView({ block: "nearest" });
}

export function clearNotices() {
  replace(byId("failure"));
  replace(byId("news"));
}
