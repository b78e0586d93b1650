// The live page: the form, the key, and one answer at a time.

import { Client, Failure } from "./client.js";
import { byId, html, replace } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { spokenVerdict } from "./verdict.js";
import { TraceView } from "./view.js";
import { asSentence, counted, nameOf, said } from "./words.js";

const client = new Client();
let running = null;
let awaitsKey = false;

async function connect() {
  const paths = ["logictrack/about", "models"];
  const [about, models] = await Promise.all(paths.map((path) => client.get(path)));
  byId("served").textContent = about.model;
  offer(byId("rules"), "None", about.rules.map((each) => each.name));
  offer(byId("model"), "Default", models.data.length > 1 ? models.data.map((each) => each.id) : []);
}

function offer(select, nothing, names) {
  replace(select, new Option(nothing, ""), names.map((name) => new Option(name, name)));
  select.parentElement.hidden = !names.length;
}

async function ask() {
  running?.abort();
  const mine = new AbortController();
  const view = new TraceView();
  const [problem, model, rules] = ["problem", "model", "rules"].map((id) => byId(id).value);
  setRunning(mine);
  replace(byId("failure"));
  replace(byId("news"));
  replace(byId("result"), view.element);
  view.working("Reading the problem");
  announce("Reading the problem.");
  view.element.firstChild.scrollIntoView({ block: "nearest" });
  try {
    for await (const event of client.ask({ problem, model, rules }, mine.signal)) {
      mine.signal.throwIfAborted();
      show(view, event);
    }
  } catch (error) {
    if (running !== mine) return;
    if (mine.signal.aborted) {
      view.cutShort("Stopped", "There is no answer, and no verdict.");
      announce("Stopped.");
    } else {
      view.cutShort("No verdict", "The answer was not finished.");
      if (!view.element.querySelector("li")) view.element.remove();
      awaitsKey = error.status === 401;
      fail(error);
    }
  } finally {
    if (running === mine) setRunning(null);
  }
}

function show(view, { type, step, rejected, trace, ...problem }) {
  switch (type) {
    case "problem":
      view.problem(problem);
      return progress(view, `${counted(problem.premises.length, "premise")} read.`);
    case "thinking":
      return view.working("Thinking", "This part is not audited.");
    case "step":
      view.step(step);
      return progress(view, `${step.id}, ${nameOf(step.status)}: ${said(step)}`);
    case "rejected":
      view.rejected(rejected);
      return progress(view, `${rejected.rewound ? "Rewound" : "Dropped"}: ${said(rejected)}`);
    case "finished":
      view.finish(trace);
      return announce(spokenVerdict(trace));
  }
}

function progress(view, news) {
  view.working("Reasoning", news);
  announce(news);
}

/** For a screen reader, which would otherwise have to hunt for what changed. */
function announce(text) {
  byId("news").append(html("p", {}, text));
}

function setRunning(controller) {
  running = controller;
  if (!running && document.activeElement === byId("stop")) byId("check").focus();
  byId("stop").hidden = !running;
}

function fail(error) {
  if (error.status === 401) return askForKey();
  const title = error instanceof Failure ? error.title : "The page could not read the reply";
  const content = [html("h2", {}, title), html("p", {}, asSentence(error.message))];
  replace(byId("failure"), html("div", { class: "card failure bad" }, content));
}

function askForKey() {
  byId("key-help").textContent = client.key
    ? "The server refused that key. Try another."
    : "This server needs its API key. The page forgets it when you leave.";
  byId("unlock").hidden = false;
  byId("key").focus();
}

async function unlock() {
  client.key = byId("key").value.trim();
  byId("unlock").reset();
  await connect();
  replace(byId("failure"));
  byId("unlock").hidden = true;
  byId("problem").focus();
  if (awaitsKey) byId("ask").requestSubmit();
  awaitsKey = false;
}

function exampleButton([name, problem]) {
  const button = html("button", { type: "button" }, name);
  button.addEventListener("click", () => {
    byId("problem").value = problem;
    byId("rules").value = "";
    ask();
  });
  return button;
}

function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act().catch(fail);
  });
}

byId("examples").append(...Object.entries(EXAMPLES).map(exampleButton));
onSubmit(byId("ask"), ask);
onSubmit(byId("unlock"), unlock);
byId("stop").addEventListener("click", () => running?.abort());
byId("ask").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask").requestSubmit();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) running?.abort();
});
connect().catch(fail);
