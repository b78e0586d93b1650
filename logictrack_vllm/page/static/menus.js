// The choice of a rule set and a model, and the chosen set's rules.

import { get } from "./client.js";
import { byId, html, replace } from "./dom.js";
import { quotedRules } from "./grounds.js";
import { remark } from "./lines.js";
import { failure } from "./notices.js";
import { keep, kept } from "./saving.js";

/** The menus only show these, so a choice stands while the server has yet to list its own. */
export const choices = { rules: "", model: "", ...kept("choices") };

export function fillMenus(about, models) {
  const sets = about.rules.map((each) => each.name);
  const own = models.data.filter((each) => !each.rules).map((each) => each.id);
  const isRequired = about.settings.withhold_unverified && sets.length;
  if (isRequired) choices.rules ||= sets[0];
  offer("rules", !isRequired && "None", sets);
  offer("model", "Default", own.length > 1 ? own : []);
  byId("menus").dispatchEvent(new Event("change"));
}

/** A choice that the server no longer has stays, to be refused aloud and not dropped in silence. */
function offer(id, nothing, offered) {
  const names = [...new Set([...offered, choices[id]])].filter(Boolean);
  const options = names.map((name) => new Option(name, name));
  replace(byId(id), nothing && new Option(nothing, ""), options).value = choices[id];
  byId(id).parentElement.hidden = !names.length;
}

async function showRules() {
  const name = choices.rules;
  byId("policy").hidden = !name;
  if (!name || !byId("policy").open) return;
  replace(byId("policy-rules"), remark("Loading…"));
  const shown = await get(`logictrack/rules/${encodeURIComponent(name)}`).then(ruleList, failure);
  if (name === choices.rules) replace(byId("policy-rules"), shown);
}

function ruleList({ rules }) {
  return html(
    "ol",
    {},
    quotedRules(rules.map((each) => ({ ...each, text: each.english ?? each.text }))),
  );
}

byId("menus").addEventListener("change", () => {
  Object.assign(choices, { rules: byId("rules").value, model: byId("model").value });
  keep("choices", choices);
  showRules();
});
byId("policy").addEventListener("toggle", showRules);
