// The review of a rule set. The server keeps nothing, so the work is here until it is saved.

import { Failure, post } from "./client.js";
import { byId, html, listed, replace } from "./dom.js";
import { prose } from "./lines.js";
import { failure } from "./notices.js";
import { asideItem, correctionForm, dropDrafts, hasDrafts, ruleCard } from "./rule.js";
import { download, keep, kept } from "./saving.js";
import { counted, dotted } from "./words.js";

/**
 * `view` is the server's, `approved` has the ids that it has yet to hear of, and `isSaved` says
 * whether a file holds all that. Each change makes a new one, so that undoing is going back.
 */
let work = kept("review");
let past = [];
let busy = null;

function change(fields, id) {
  past.push({ ...work, isSaved: false });
  show({ ...work, ...fields, isSaved: false });
  byId(`rule-${id}`)?.focus();
}

/** Null if it failed, which the user has then been told. */
async function request(news, body) {
  setBusy(new AbortController(), news);
  replace(byId("review-failure"));
  try {
    return await post("logictrack/rules", body, busy.signal);
  } catch (error) {
    if (!busy.signal.aborted) tell(error);
    return null;
  } finally {
    setBusy(null, "");
  }
}

function tell(error) {
  replace(byId("review-failure"), failure(error));
}

function setBusy(controller, news) {
  busy = controller;
  byId("busy").textContent = news;
  byId("cancel").hidden = !busy;
  for (const each of byId("review-view").querySelectorAll("fieldset"))
    each.disabled = Boolean(busy);
}

async function open(file) {
  if (isUnsaved() && !confirm(`Your review of ${work.name} is not saved. Open another anyway?`))
    return;
  const [name, text] = [file.name, await textOf(file)];
  const isSaved = /\.toml$/i.test(name);
  const view = isSaved
    ? await request(`Reading ${name}…`, { name, toml: text })
    : await request(`Compiling ${name}. This can take minutes.`, { name, document: text });
  if (!view) return;
  past = [];
  dropDrafts();
  show({ name: `${name.replace(/\.\w+$/, "")}.toml`, view, approved: [], isSaved });
}

/** `file.text()` would turn the £ of another encoding into a blot, and say nothing. */
async function textOf(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Failure(`${file.name} could not be read`, "Save it as text in UTF-8, and try again.");
  }
}

/** Sends an edit of one rule, with the approvals of the others. */
function edited(news, id, fields) {
  const approve = work.approved.filter((each) => each !== id);
  return request(news, { toml: work.view.toml, approve, ...fields });
}

const actions = {
  approve(id) {
    change({ approved: [...work.approved, id] }, id);
  },
  async remove(id) {
    const view = await edited("Removing the rule…", id, { remove: [id] });
    if (view) change({ view, approved: [] }, id);
  },
  async correct(id, text, onceMade) {
    const view = await edited("Writing the rule…", id, { correct: { rule: id, text } });
    if (!view) return;
    onceMade();
    const isNew = (rule) => !work.view.rules.some((old) => old.formula === rule.formula);
    change({ view, approved: [] }, view.rules.find(isNew)?.id ?? id);
  },
};

async function save() {
  const view = work.approved.length ? await edited("Saving…") : work.view;
  if (!view) return;
  download(work.name, view.toml);
  show({ ...work, view, approved: [], isSaved: true });
}

function isUnsaved() {
  return Boolean(work) && (!work.isSaved || hasDrafts());
}

function show(next) {
  work = next;
  keep("review", work);
  const { name, view, approved, isSaved } = work;
  const rules = view.rules.map((each) => ({
    ...each,
    reviewed: each.reviewed || approved.includes(each.id),
  }));
  const done = rules.filter((each) => each.reviewed).length;
  const progress = `${done} of ${counted(rules.length, "rule")} approved`;
  byId("progress").textContent = dotted(name, progress, isSaved ? "saved" : "not saved");
  byId("save").hidden = false;
  byId("undo").hidden = !past.length;
  byId("review-help").hidden = true;
  const aside = view.set_aside.map((each) => asideItem(each, actions));
  replace(
    byId("reviewed"),
    card("Findings", findings(view.findings)),
    html(
      "ol",
      { "aria-label": "Rules" },
      rules.map((each) => ruleCard(each, actions)),
    ),
    card("Set aside", listed("Set aside: check that none of this is a rule", aside)),
    card("A new rule", correctionForm({ key: "", title: "Add a rule that is missing" }, actions)),
  );
}

function card(label, content) {
  return html("section", { class: "card", "aria-label": label }, content);
}

function findings(all) {
  const found = (fault) =>
    all.filter((each) => each.fault === fault).map((each) => prose(each.message));
  return [listed("Faults to mend", found(true)), listed("Notes", found(false))];
}

export function startReview() {
  byId("file").addEventListener("change", ({ target }) => {
    const [file] = target.files;
    target.value = ""; // Or the same file could not be opened twice.
    if (file) open(file).catch(tell);
  });
  byId("open").addEventListener("click", () => byId("file").click());
  byId("save").addEventListener("click", save);
  byId("undo").addEventListener("click", () => show(past.pop()));
  byId("cancel").addEventListener("click", () => busy.abort());
  addEventListener("beforeunload", (event) => (busy || isUnsaved()) && event.preventDefault());
  if (work) show(work);
}
