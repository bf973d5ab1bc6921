// The diagram, the weight table and the summary. A unit's elements carry its signal, so that they light up together.

import { byId, clamp, clipped, fill, html, path, svg } from "./dom.js";

const INCH = 72; // so that the layout's 10-point text is 10 units high
const LARGEST = 1.4;
const READABLE = 0.7;
const smallest = () => (byId("enlarge").checked ? 1 : 0.5); // a larger diagram scrolls
const LEAST_GAP = 1.15; // inches between columns
const ROOMY = 0.7; // where columns are squeezed more than this, a weight shows only while its unit is pointed at

// The letters must stay readable, so a diagram that is too wide first has its columns squeezed together.
function fitting({ box: [[left, bottom], [right, top]], titles, boxes }) {
  const room = byId("network").clientWidth / INCH;
  const columns = titles.map(({ x }) => x);
  const [first, last] = [Math.min(...columns), Math.max(...columns)];
  const margins = first - left + right - last;
  const least = Math.min(1, ((boxes.length ? 1.5 : 1) * LEAST_GAP) / Math.min(...columns.slice(1).map((x, n) => x - columns[n])));
  const height = Math.max(460, innerHeight - 250) / INCH;
  const across = (squeeze) => room / (margins + Math.max(least, squeeze) * (last - first));
  const wide = Math.max(across(ROOMY), Math.min(across(0), READABLE));
  const scale = clamp(Math.min(height / (top - bottom), wide), smallest(), LARGEST);
  const squeeze = clamp((room / scale - margins) / (last - first), least, 1);
  const at = ([x, y]) => [(x - left - (1 - squeeze) * (clamp(x, first, last) - first)) * INCH, (top - y) * INCH];
  return { at, scale, crowded: squeeze < ROOMY - 0.01, size: at([right, bottom]) };
}

export function drawDiagram({ layout }) {
  const { at, scale, crowded, size } = fitting(layout);
  const radius = layout.radius * INCH;
  const text = (place, content, kind, dx = 0, dy = 0) => {
    const [x, y] = at(place);
    return svg("text", { x: x + dx, y: y + dy, class: kind }, content);
  };
  const sign = ({ weight, source }) => (weight === null || source < 0 ? "grey" : weight < 0 ? "negative" : "positive");
  const ends = ({ source, target }) => ({ "data-source": source, "data-target": target });
  const edge = (each) => {
    const width = each.weight === null ? 4 : each.strength === null ? 1.3 : 0.4 + 1.4 * each.strength;
    return svg("path", { d: path(each.route.map(at)), class: `wire ${sign(each)}`, "stroke-width": width, ...ends(each) });
  };
  const weight = (each) => {
    if (!each.label) return null;
    const [x, y] = at(each.spot);
    const half = 2 + 3.2 * each.label.length;
    const backing = svg("rect", { x: x - half, y: y - 6, width: 2 * half, height: 12, rx: 4 });
    return svg("g", { class: `weight ${sign(each)}`, ...ends(each) }, backing, text(each.spot, each.label));
  };
  const node = ({ signal, name, x, y, bias, caption, meaning, inner }) => {
    const [cx, cy] = at([x, y]);
    const beside = bias === null && signal >= 0 && layout.names_beside;
    return svg(
      "g",
      { class: `node${meaning === null ? "" : " output"}${bias === null ? " input" : ""}`, "data-signal": signal },
      svg("circle", { cx, cy, r: radius }),
      beside ? text([x, y], clipped(name, 28), "before", -radius - 5) : text([x, y], clipped(name, 5), "own"),
      caption && text([x, y], caption, "caption", 0, radius + 8),
      meaning !== null &&
        (inner ? text([x, y], `↑ ${clipped(meaning, 14)}`, "", 0, -radius - 8) : text([x, y], `→ ${clipped(meaning, 28)}`, "after", radius + 5)),
    );
  };
  const box = ({ x, y, width, height, lines }) => {
    const [u, v] = at([x, y]).map((middle, axis) => middle - ([width, height][axis] * INCH) / 2);
    const words = lines.map((line, n) => text([x, y], line, "", 0, 15 * (n - (lines.length - 1) / 2)));
    return svg("g", { class: "box" }, svg("rect", { x: u, y: v, width: width * INCH, height: height * INCH, rx: 9 }), words);
  };
  const title = ({ x, y, text: name, activation }) => [text([x, y], name, "heading"), text([x, y], activation, "caption", 0, 15)];

  const root = byId("diagram");
  const [width, height] = size;
  root.classList.toggle("crowded", crowded);
  root.setAttribute("viewBox", `0 0 ${width} ${height}`);
  root.setAttribute("width", Math.floor(width * scale));
  root.setAttribute("height", Math.floor(height * scale));
  const { edges, boxes, nodes, titles } = layout;
  fill(root, edges.map(edge), edges.map(weight), boxes.map(box), nodes.map(node), titles.map(title));
}

export function drawTable({ table: { rows, signals, notes } }) {
  const [headings, ...rest] = rows;
  const cell = (content, _, cells) => html("td", { colspan: cells.length === 1 && headings.length }, content);
  fill(
    byId("table"),
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rest.map((cells, n) => html("tr", { "data-signal": signals[n + 1] }, cells.map(cell)))),
  );
  byId("table-notes").textContent = notes.join(" ");
}

export function drawSummary({ summary }) {
  const tone = (name, text) =>
    /^[A-Z]/.test(name) || text.endsWith(": FAILED") ? "failure" : name === "proved" || text.endsWith(": ok") ? "good" : null;
  fill(byId("summary"), summary.map(([name, text]) => [html("dt", {}, name), html("dd", { class: tone(name, text) }, text)]));
}

// Give a class to the elements of these signals, and to the wires whose `end` is one of them.
export function mark(kind, signals, end) {
  const wanted = new Set(signals?.map(String));
  document.body.classList.toggle(`shows-${kind}`, Boolean(signals));
  for (const element of document.querySelectorAll(`[data-signal], [data-${end}]`)) {
    element.classList.toggle(kind, wanted.has(element.dataset.signal ?? element.dataset[end]));
  }
}
