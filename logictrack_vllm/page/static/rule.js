// One rule under review: the policy's words, what the rule really says, and what can be done to it.

import { button, html, listed, onSubmit } from "./dom.js";
import { quotation } from "./grounds.js";
import { badge, formula, prose } from "./lines.js";
import { keep, kept } from "./saving.js";

/** Corrections that are typed and not yet sent. They go by a rule's words, since ids shift. */
const drafts = new Map(kept("corrections"));

/** One for a rule that is gone does not count. */
export function hasDrafts() {
  return [...document.querySelectorAll(".correction")].some((each) => drafts.has(each.dataset.key));
}

export function dropDrafts() {
  for (const key of drafts.keys()) setDraft(key, "");
}

export function ruleCard(rule, actions) {
  const { id, english, reviewed } = rule;
  const standing = reviewed
    ? { name: "approved", tone: "good" }
    : { name: "to review", tone: "wary" };
  const meaning = english ?? "This has not become a rule yet. Say it more plainly, or remove it.";
  return html(
    "li",
    { class: "card rule", id: `rule-${id}`, tabindex: -1, "aria-label": `Rule ${id}` },
    html("p", { class: "heading" }, html("strong", { class: "text" }, id), badge(standing)),
    pair(
      [html("h3", {}, "The policy says"), quotation(rule)],
      [
        html("h3", {}, "The rule says"),
        html("p", { class: "meaning" }, meaning),
        rule.note && html("p", { class: "note wary" }, prose(rule.note)),
      ],
    ),
    pair(
      listed("A case that it allows", rule.allows),
      listed("A case that it forbids", rule.forbids),
    ),
    pair(listed("Staff may state", rule.asks), listed("Only the rules decide", rule.decides)),
    rule.formula &&
      html("details", { class: "quiet" }, html("summary", {}, "Formula"), formula(rule.formula)),
    correctionForm({ id, key: `${rule.text}\n${rule.formula}`, title: "Correct it" }, actions),
    html(
      "div",
      { class: "actions" },
      button("Remove", () => actions.remove(id)),
      !reviewed && english && button("Approve", () => actions.approve(id), { class: "primary" }),
    ),
  );
}

export function asideItem({ text, reason, section }, actions) {
  const form = correctionForm({ key: text, title: "Make it a rule", start: text }, actions);
  return [
    quotation({ source: text, section }),
    html("p", { class: "remark" }, prose(reason)),
    form,
  ];
}

/** With no `id`, it adds a rule. */
export function correctionForm({ id = null, key, title, start = "" }, actions) {
  const label = "Say what the rule should be, in your own words";
  const attributes = { "aria-label": label, placeholder: label, required: "" };
  const text = html("textarea", attributes, drafts.get(key) ?? start);
  text.addEventListener("input", () => setDraft(key, text.value));
  const submit = html(
    "div",
    { class: "actions" },
    html("button", {}, id ? "Rewrite the rule" : "Add the rule"),
  );
  const form = onSubmit(html("form", {}, text, submit), () => {
    actions.correct(id, text.value, () => setDraft(key, ""));
  });
  const details = html(
    "details",
    { class: "correction", "data-key": key },
    html("summary", {}, title),
    form,
  );
  details.open = drafts.has(key);
  return details;
}

function setDraft(key, text) {
  if (text.trim()) drafts.set(key, text);
  else drafts.delete(key);
  keep("corrections", [...drafts]);
}

function pair(...sides) {
  return (
    sides.some(Boolean) &&
    html(
      "div",
      { class: "pair" },
      sides.map((side) => html("div", {}, side)),
    )
  );
}
