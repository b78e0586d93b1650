// One turn of a conversation: the user's message, which can be edited, and the answer to it.

import { answer } from "./client.js";
import { button, html, onSubmit, replace } from "./dom.js";
import { announce, fail, failure } from "./notices.js";
import { downloadReport, downloadTrace } from "./saving.js";
import { spokenVerdict } from "./verdict.js";
import { TraceView } from "./view.js";
import { counted, said, standingOf } from "./words.js";

const LEFT_OUT = "There is no answer, so this message is left out of the conversation.";
const STALE = "Out of date: this answers the text as it was before you edited it.";

export class Turn {
  view = new TraceView();
  element = html("li", { class: "turn" });
  #message = html("div", { class: "message" });
  #ending = html("div", { class: "ending" });
  #askAgain;

  /** `content` is the reply's text, and `record` has its trace. An unfinished turn has neither. */
  constructor({ message, content, record }, askAgain) {
    this.saved = { message };
    this.#askAgain = askAgain;
    const stale = html("p", { class: "stale card wary" }, STALE);
    replace(this.element, this.#message, stale, this.view.element, this.#ending);
    this.#showMessage();
    if (record) this.#finish({ content, record });
    else this.view.cutShort("No verdict", LEFT_OUT);
  }

  /** What the next request sends back. */
  get messages() {
    const { message, content, record } = this.saved;
    return record
      ? [
          { role: "user", content: message },
          { role: "assistant", content },
        ]
      : [];
  }

  async run(history, choices, signal) {
    const messages = [...history, { role: "user", content: this.saved.message }];
    this.view.unfolded = !choices.rules;
    this.#progress("Reading your message.", "Reading");
    this.element.scrollIntoView({ block: "nearest" });
    try {
      for await (const event of answer(messages, choices, signal)) {
        signal.throwIfAborted();
        this.#show(event);
      }
    } catch (error) {
      const title = signal.aborted ? "Stopped" : "No verdict";
      this.view.cutShort(title, LEFT_OUT);
      announce(`${title}.`);
      const again = button("Try again", () => this.#askAgain(this, this.saved.message));
      replace(this.#ending, !signal.aborted && failure(error), again);
    }
  }

  #show({ type, step, rejected, ...event }) {
    switch (type) {
      case "problem":
        this.view.problem(event);
        return this.#progress(`${counted(event.premises.length, "premise")} read.`);
      case "thinking":
        return this.view.working("Thinking", "This part is not audited.");
      case "step":
        this.view.step(step);
        return this.#progress(`${step.id}, ${standingOf(step).name}: ${said(step)}`);
      case "rejected":
        this.view.rejected(rejected);
        return this.#progress(`${rejected.rewound ? "Rewound" : "Dropped"}: ${said(rejected)}`);
      case "finished":
        this.#finish(event);
        return announce(spokenVerdict(event.record.logictrack));
    }
  }

  #progress(news, title = "Reasoning") {
    this.view.working(title, news);
    announce(news);
  }

  #finish({ content, record }) {
    this.view.finish(record);
    Object.assign(this.saved, { content, record });
    const downloads = [
      button("Download as HTML", () => downloadReport(record).catch(fail)),
      button("Download for replay", () => downloadTrace(record)),
    ];
    replace(this.#ending, html("div", { class: "choices" }, downloads));
  }

  #showMessage() {
    this.element.classList.remove("edited");
    const edit = button("Edit", () => this.#edit(), { class: "small" });
    replace(this.#message, html("p", {}, this.saved.message), edit);
    return edit;
  }

  #edit() {
    const text = html(
      "textarea",
      { "aria-label": "Edit your message", required: "" },
      this.saved.message,
    );
    text.addEventListener("input", () =>
      this.element.classList.toggle("edited", text.value !== this.saved.message),
    );
    const actions = html(
      "div",
      { class: "actions" },
      button("Cancel", () => this.#showMessage().focus()),
      html("button", { class: "primary" }, "Check again"),
    );
    const form = onSubmit(html("form", {}, text, actions), () => this.#askAgain(this, text.value));
    replace(this.#message, form);
    text.focus();
    text.selectionStart = text.value.length;
  }
}
