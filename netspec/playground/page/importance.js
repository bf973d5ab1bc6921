// The picture of a network that was learned from a table: which columns matter, and how.

import { Chart, colour, extent, legend, marker } from "./chart.js";
import { clipped, html, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [240, 180];

function curves(scene, curve, name) {
  // Categories stand side by side. A gap, which comes last, stands to the right of the numbers.
  const [first, last] = curve.categories ? [-0.5, curve.values.length - 0.5] : extent(curve.values, 0.04);
  const hasGap = !curve.categories && curve.values.includes(null);
  const right = last + (hasGap ? 0.2 * (last - first) : 0);
  const places = curve.values.map((value, n) => (curve.categories ? n : (value ?? (last + right) / 2)));
  const scaled = scene.own_scales ? [curve] : scene.curves;
  const [low, high] = extent(scaled.flatMap(({ means }) => means.flatMap((row) => scene.answers.map((answer) => row[answer]))));
  const chart = new Chart([[first, low], [right, high]], WIDTH, HEIGHT, { left: 38, bottom: curve.categories ? 56 : 24 });
  const alone = (n) => curve.categories || curve.values[n] === null;
  const lines = scene.answers.map((answer) => {
    const points = curve.means.map((row, n) => [places[n], row[answer]]);
    return [
      svg("path", { d: chart.curve(points.filter((_, n) => !alone(n))), class: "curve", stroke: colour(answer) }),
      points.map((point, n) => (alone(n) || n % 5 === 2) && marker(answer, chart.pixel(point), 3.5)),
    ];
  });
  const label = (text, n) => {
    const [x] = chart.pixel([places[n], 0]);
    const slanted = { transform: `translate(${x + 3} ${chart.bottom + 10}) rotate(-40)`, "text-anchor": "end" };
    if (curve.categories) return svg("text", slanted, clipped(text, 11));
    return alone(n) && svg("text", { x, y: chart.bottom - 4, "text-anchor": "middle" }, "gap");
  };
  const labels = svg("g", { class: "axes" }, curve.texts.map(label));
  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}` }, chart.axes([curve.categories ? null : "", ""]), lines, labels);
  return html("figure", {}, html("figcaption", {}, name), drawing);
}

export function importance({ scene }) {
  const largest = Math.max(...scene.losses) || 1;
  const bar = (name, n) => {
    const length = html("span", { class: "length" });
    length.style.width = `${(85 * Math.max(0, scene.losses[n])) / largest}%`;
    return [html("dt", {}, name), html("dd", {}, length, scene.texts[n])];
  };
  return [
    html("h3", {}, scene.measure),
    html("dl", { class: "bars" }, scene.names.map(bar)),
    html("h3", {}, scene.height),
    legend(scene.answer_names, scene.answers),
    html("div", { class: "curves" }, scene.curves.map((curve, n) => curves(scene, curve, scene.names[n]))),
  ];
}
