// The conversation: its turns, and the form under them. One answer runs at a time.

import { button, byId, onSubmit, replace } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { choices } from "./menus.js";
import { clearNotices } from "./notices.js";
import { keep, kept } from "./saving.js";
import { Turn } from "./turn.js";

let turns = [];
let running = null;

/** Asks after the `earlier` turns, and drops any others. */
async function ask(message, earlier) {
  const turn = new Turn({ message }, askAgain);
  for (const each of earlier) each.view.unfolded = false;
  const mine = new AbortController();
  setTurns([...earlier, turn], mine);
  await turn.run(
    earlier.flatMap((each) => each.messages),
    { ...choices },
    mine.signal,
  );
  if (running === mine) running = null;
  refresh();
}

function askAgain(turn, message) {
  const at = turns.indexOf(turn);
  if (turn !== turns.at(-1) && !confirm("Check this again, and drop the messages after it?"))
    return;
  ask(message, turns.slice(0, at));
  byId("message").focus({ preventScroll: true });
}

function setTurns(others, controller = null) {
  running?.abort();
  [turns, running] = [others, controller];
  clearNotices();
  replace(
    byId("turns"),
    turns.map((each) => each.element),
  );
  refresh();
}

function refresh() {
  if (!running && document.activeElement === byId("stop")) byId("check").focus();
  byId("stop").hidden = !running;
  byId("restart").hidden = !turns.length;
  byId("primer").hidden = turns.length || choices.rules;
  // An example starts afresh, so it is offered only where that loses nothing of the user's.
  const isOwn = ({ saved }) => !Object.values(EXAMPLES).includes(saved.message);
  byId("examples").hidden = choices.rules || turns.some(isOwn);
  [byId("prompt").textContent, byId("message").placeholder] = invitation();
  keep(
    "turns",
    turns.map((each) => each.saved),
  );
}

function invitation() {
  const last = turns.findLast((each) => each.saved.record)?.saved.record.logictrack;
  if (last?.missing?.length) return ["Answer the questions above", ""];
  if (last) return ["Add a fact, change one, or ask another question", "What if…"];
  if (choices.rules) return ["Describe your case, then ask a question", ""];
  const example = "Every pilot is a worker. Mara is a pilot. Is Mara a worker?";
  return ["State some rules and facts, then ask a question", example];
}

function send() {
  const message = byId("message").value.trim();
  byId("ask").reset();
  keep("draft", "");
  if (message) ask(message, turns);
}

export function startConversation() {
  const examples = Object.entries(EXAMPLES).map(([name, text]) =>
    button(name, () => ask(text, [])),
  );
  byId("examples").append(...examples);
  onSubmit(byId("ask"), send);
  byId("message").value = kept("draft") ?? "";
  byId("message").addEventListener("input", () => keep("draft", byId("message").value));
  byId("menus").addEventListener("change", refresh);
  byId("stop").addEventListener("click", () => running?.abort());
  byId("restart").addEventListener("click", () => {
    setTurns([]);
    byId("message").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) running?.abort();
  });
  setTurns((kept("turns") ?? []).map((saved) => new Turn(saved, askAgain)));
  const last = turns.at(-1);
  if (last) last.view.unfolded = !last.saved.record?.logictrack.rules;
}
