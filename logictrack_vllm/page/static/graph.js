// The proof as an SVG graph, drawn again whenever its width changes so that its text never shrinks.

import { html, replace, svg } from "./dom.js";
import { LINE_HEIGHT, PADDING, place, proofRows, route } from "./layout.js";
import { groundsOf } from "./words.js";

/** Null if nothing rests on anything. */
export function proofGraph(trace) {
  const rows = proofRows(trace);
  if (!rows.some(({ node }) => node.sources.length)) return null;
  const description = trace.closure.length
    ? `The answer rests on ${trace.closure.join(", ")}.`
    : "No step states the answer.";
  const picture = svg("svg", { class: "graph", role: "img", "aria-label": description });
  const figure = html("figure", {}, picture, caption(trace, rows));

  let drawn = 0;
  new ResizeObserver(
    ([
      {
        contentRect: { width },
      },
    ]) => {
      if (!width || width === drawn) return;
      drawn = width;
      // Drawing changes the height, which an observer must not do to what it observes.
      requestAnimationFrame(() => draw(picture, rows, width));
    },
  ).observe(figure);
  return figure;
}

function caption(trace, rows) {
  const used = new Set(trace.steps.flatMap(groundsOf));
  const unused = trace.premises.map((each) => each.id).filter((id) => !used.has(id));
  const hasGuesses = rows.some(({ node }) => node.sources.length && !node.proved);
  return html(
    "figcaption",
    { class: "remark" },
    trace.closure.length ? "The answer rests on the shaded lines." : "No step states the answer.",
    hasGuesses && " A dashed arrow is cited, not proved.",
    !trace.rules && used.size && unused.length && ` No step uses ${unused.join(", ")}.`,
  );
}

function draw(picture, rows, width) {
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  const { fontSize, fontFamily } = getComputedStyle(picture);
  ruler.font = `${fontSize} ${fontFamily}`;
  const height = place(rows, width, (text) => ruler.measureText(text).width);
  // Printing tells no observer of the paper's width, so there the picture has to scale.
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.setAttribute("width", width);

  const edges = rows.flatMap(({ node }, index) =>
    node.sources.map((source) => {
      const d = route(source, node, source === rows[index - 1]?.node);
      const path = svg("path", { class: "edge", d });
      path.classList.toggle("needed", Boolean(node.needed));
      path.classList.toggle("cited", !node.proved);
      return { path, ends: [source, node] };
    }),
  );
  const nodes = rows.flatMap(({ node, givens }) => [...givens, node]);
  replace(
    picture,
    edges.map(({ path }) => path),
    nodes.map((node) => box(node, edges)),
  );
}

function box(node, edges) {
  const row = ([text, kind], index) =>
    svg("text", { class: kind, x: PADDING, y: PADDING + 10 + index * LINE_HEIGHT }, text);
  const group = svg(
    "g",
    { class: `node ${node.tone}`, transform: `translate(${node.x} ${node.y})` },
    svg("rect", { width: node.width, height: node.height, rx: 8 }),
    node.lines.map(row),
  );
  group.classList.toggle("needed", Boolean(node.needed));
  const light = (on) => {
    for (const { path, ends } of edges) path.classList.toggle("lit", on && ends.includes(node));
  };
  group.addEventListener("pointerenter", () => light(true));
  group.addEventListener("pointerleave", () => light(false));
  return group;
}
