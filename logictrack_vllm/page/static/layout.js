// Where the proof's nodes and edges go. What is given stands on the left, beside the first step
// that rests on it, and steps run down the right. So a long proof grows taller, and never wider.

import { groundsOf, headline, isProved, said, standingOf } from "./words.js";

export const PADDING = 9;
export const LINE_HEIGHT = 17;
const GIVEN_GAP = 8;
const STEP_GAP = 26;
const ARC_ROOM = 26;

/** A row is a step or the answer, with the givens that no earlier step rests on. */
export function proofRows(trace) {
  const closure = new Set(trace.closure);
  const premises = new Map(trace.premises.map((each) => [each.id, each]));
  const nodes = new Map();

  const rows = trace.steps.map((step) => {
    const givens = [];
    const given = (sentence, label, tone) => {
      const key = sentence.id ?? sentence.text;
      if (!nodes.has(key)) {
        nodes.set(key, { label, text: sentence.text, tone });
        givens.push(nodes.get(key));
      }
      return nodes.get(key);
    };
    const cited = (id) => (premises.has(id) ? given(premises.get(id), id, "plain") : nodes.get(id));
    const sources = new Set([
      ...groundsOf(step).map(cited).filter(Boolean),
      ...step.quoted.map((each) => given(each, "Quoted", "plain")),
      ...step.assumptions.map((each) => given(each, "Assumed", "wary")),
    ]);
    const { name, tone } = standingOf(step);
    const node = { label: `${step.id} · ${name}`, text: said(step), tone, sources: [...sources] };
    node.proved = isProved(step);
    if (closure.has(step.id)) for (const each of [node, ...sources]) each.needed = true;
    nodes.set(step.id, node);
    return { node, givens };
  });

  const final = nodes.get(trace.closure.at(-1));
  const { name, tone } = standingOf(trace);
  const answer = {
    label: `Answer · ${name}`,
    text: headline(trace),
    tone,
    sources: final ? [final] : [],
    proved: final?.proved,
    needed: Boolean(final),
  };
  return [...rows, { node: answer, givens: [] }];
}

/** Gives each node its box and its lines of text, and returns the height of the whole. */
export function place(rows, width, measure) {
  const between = Math.max(30, width * 0.13);
  const column = (width - between - ARC_ROOM) / 2;
  const size = (node, x) => {
    const lines = (text, kind) =>
      wrap(text, column - 2 * PADDING, measure).map((each) => [each, kind]);
    node.lines = [...lines(node.label, "name"), ...lines(node.text, "words")];
    const height = node.lines.length * LINE_HEIGHT + 2 * PADDING - 4;
    return Object.assign(node, { x, width: column, height }).height;
  };

  const hasGivens = rows.some(({ givens }) => givens.length);
  let givensEnd = 0;
  let stepsEnd = 0;
  for (const { node, givens } of rows) {
    const stack = givens.reduce((sum, each) => sum + size(each, 0) + GIVEN_GAP, -GIVEN_GAP);
    const height = size(node, hasGivens ? column + between : (width - column) / 2);
    const middle = Math.max(stepsEnd + height / 2, givens.length && givensEnd + stack / 2);
    node.y = middle - height / 2;
    stepsEnd = node.y + height + STEP_GAP;
    if (givens.length) givensEnd = middle - stack / 2;
    for (const each of givens) {
      each.y = givensEnd;
      givensEnd += each.height + GIVEN_GAP;
    }
  }
  return Math.max(givensEnd, stepsEnd - STEP_GAP);
}

/** An SVG path with its arrowhead. An edge that skips a step goes round it, on the right. */
export function route(source, target, isNext) {
  const [x1, y1] = [source.x + source.width, source.y + source.height / 2];
  const [x2, y2] = [target.x, target.y + target.height / 2];
  if (source.x < target.x) {
    const bend = (x1 + x2) / 2;
    return `M${x1} ${y1} C${bend} ${y1} ${bend} ${y2} ${x2 - 6} ${y2} H${x2 - 1} m-5 -4 l5 4 l-5 4`;
  }
  if (isNext) {
    return `M${x2 + target.width / 2} ${source.y + source.height} V${target.y - 1} m-4 -5 l4 5 l4 -5`;
  }
  const out = x1 + Math.min(ARC_ROOM - 2, 12 + (y2 - y1) / 50);
  const [from, to] = [y1 + 8, y2 - 8];
  return `M${x1} ${from} Q${out} ${from} ${out} ${from + 14} V${to - 14} Q${out} ${to} ${x1 + 1} ${to}
    m5 -4 l-5 4 l5 4`;
}

/** Nothing is cut off, since the end of a rule may be its exception. */
function wrap(text, width, measure) {
  const lines = [""];
  for (const word of text.trim().split(/\s+/)) {
    const pieces = measure(word) <= width ? [word] : [...word];
    for (const [index, piece] of pieces.entries()) {
      const longer = `${lines.at(-1)}${index ? "" : " "}${piece}`.trimStart();
      if (measure(longer) <= width) lines[lines.length - 1] = longer;
      else lines.push(piece);
    }
  }
  return lines;
}
