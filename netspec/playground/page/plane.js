// The pictures that have axes. Each function returns {chart, parts, points, names}: `names` has what lies along the axes.

import { Chart, bytesOf, colour, extent, marker } from "./chart.js";
import { clamp, svg } from "./dom.js";

export const STAGES = ["Points", "Hulls", "Cells", "Clusters"];
const MOST_NAMED = 24; // planes or cells
const MOST_LINES = 12;

export const hasStages = (scene) => scene.kind === "plane" && scene.voronoi;

const pointSize = (count) => (count > 400 ? 2.5 : count > 80 ? 4 : count > 25 ? 5.5 : 7);
const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

function frameChart({ box, axes }, width, height) {
  const ratio = (box[1][0] - box[0][0]) / (box[1][1] - box[0][1]);
  if (axes.length === 1) return new Chart(box, width, 170, { left: 10 });
  return new Chart(box, width, height, { alike: 0.5 < ratio && ratio < 2 });
}

function regions(chart, panel) {
  if (panel.raster) return chart.image(panel.raster, (answer) => [...bytesOf(colour(answer)), answer < 0 ? 0 : 80]);
  return panel.regions.map(({ answer, polygons }) =>
    svg("path", { d: chart.lines(polygons, true), class: answer < 0 ? "none" : "region", fill: answer < 0 ? "url(#hatch)" : colour(answer) }),
  );
}

// Each name goes at the first of its spots that is clear of the points and of the names before it.
function names(chart, wanted, taken) {
  return wanted.map(({ text, spots, kind, signal }) => {
    const isClear = ([x, y]) => taken.every(([u, v]) => Math.abs(x - u) > 22 || Math.abs(y - v) > 14);
    const inside = ([x, y]) => [clamp(x, chart.left + 13, chart.left + chart.width - 13), clamp(y, chart.top + 9, chart.bottom - 9)];
    const spot = spots.map(inside).find(isClear);
    if (!spot) return null;
    taken.push(spot);
    return svg("text", { x: spot[0], y: spot[1] + 4, class: `name ${kind}`, "data-signal": signal }, text);
  });
}

function planeName(chart, plane, segments) {
  const length = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const [[a, b]] = segments.map((ends) => ends.map(chart.pixel)).sort((one, other) => length(other) - length(one));
  const spots = [0.4, 0.65, 0.25, 0.8, 0.12].map((share) => [0, 1].map((axis) => a[axis] + share * (b[axis] - a[axis])));
  return { text: plane.name, spots, kind: "of-plane", signal: plane.signal };
}

function cellName(chart, cell, scene) {
  const site = scene.points[scene.rows.indexOf(cell.site)];
  const [x, y] = chart.pixel(site ?? middle(cell.polygons[0]));
  const spots = [[0, 0], [0, 19], [0, -18], [24, 0], [-24, 0]].map(([u, v]) => [x + u, y + v]);
  return { text: cell.name, spots, kind: "of-cell", signal: cell.signal };
}

export function drawPlane(scene, { output, stage }, width, height) {
  const chart = frameChart(scene.frame, width, height);
  const panel = scene.panels[output] ?? scene.panels[0];
  const last = STAGES.length - 1;
  stage = hasStages(scene) ? stage : last;
  const cells = scene.cells.filter((cell) => cell.convex && cell.polygons.length);
  const wholeLines = !hasStages(scene) && scene.thresholds && scene.planes.length <= MOST_LINES ? scene.planes : [];
  const parts = [];
  if (stage === last) parts.push(regions(chart, panel));
  if (stage === 1) {
    const hull = ({ answer, corners }) =>
      svg("path", { d: chart.lines([corners], true), class: "hull", fill: colour(answer), stroke: colour(answer) });
    parts.push(scene.hulls.map(hull));
  }
  if (stage >= 2) {
    const outlines = hasStages(scene) ? chart.lines(cells.flatMap((cell) => cell.polygons), true) : "";
    const edges = chart.lines(scene.planes.flatMap((plane) => plane.edges));
    parts.push(svg("path", { d: chart.lines(wholeLines.map((plane) => plane.line)), class: "whole-line" }));
    parts.push(svg("path", { d: outlines + edges, class: stage === 2 ? "border" : "edge" }));
  }
  if (stage === last) parts.push(svg("path", { d: chart.lines(panel.borders), class: "border" }));
  const size = pointSize(scene.points.length);
  const pixels = scene.points.map(chart.pixel);
  parts.push(pixels.map((pixel, n) => marker(panel.labels[n], pixel, size, { "data-row": scene.rows[n] })));
  if (stage >= 2) {
    const drawn = scene.planes.filter((plane) => plane.edges.length || wholeLines.includes(plane));
    const planes = drawn.length > MOST_NAMED ? [] : drawn;
    const wanted = [
      ...(cells.length > MOST_NAMED || !hasStages(scene) ? [] : cells.map((cell) => cellName(chart, cell, scene))),
      ...planes.map((plane) => planeName(chart, plane, plane.edges.length ? plane.edges : [plane.line])),
    ];
    parts.push(names(chart, wanted, pixels.length > 80 ? [] : [...pixels]));
  }
  return { chart, parts, points: scene.points, names: scene.frame.names };
}

// A plane with the side on which it fires, or a cell.
export function drawUnit(scene, chart, signal) {
  const plane = scene.planes?.find((each) => each.signal === signal);
  const cell = scene.cells?.find((each) => each.signal === signal);
  if (cell) return svg("path", { d: chart.lines(cell.polygons, true), class: `lit-area${cell.convex ? " outlined" : ""}` });
  if (!plane) return null;
  return [
    svg("path", { d: chart.lines([plane.side], true), class: "lit-area" }),
    svg("path", { d: chart.lines([plane.line]), class: "lit-line" }),
  ];
}

// `heights` keeps the vertical axis still while a point is dragged.
export function drawRegression(scene, { output, heights }, width, height) {
  const fit = scene.fits[output] ?? scene.fits[0];
  const { frame } = scene;
  const size = pointSize(scene.points.length);
  const dots = (chart, points, look = () => ({})) =>
    points.map((point, n) => !point.includes(null) && marker(0, chart.pixel(point), size, { "data-row": scene.rows[n], ...look(n) }));
  if (!fit.values) {
    const [low, high] = extent([...fit.targets, ...fit.answers]);
    const box = [[low, low], [high, high]];
    const chart = new Chart(box, width, height, { alike: true });
    const points = fit.targets.map((target, n) => [target, fit.answers[n]]);
    const parts = [svg("path", { d: chart.lines([box]), class: "whole-line" }), dots(chart, points)];
    return { chart, parts, points: [], names: [fit.title, "the network's answer"], still: true };
  }
  if (frame.axes.length === 2) {
    const chart = frameChart(frame, width, height);
    const [low, high] = extent([...fit.values.flat(), ...fit.targets], 0);
    const [cold, warm] = [0, 1].map((answer) => bytesOf(colour(answer)));
    const mixed = (value) => cold.map((byte, n) => Math.round(byte + ((value - low) / (high - low)) * (warm[n] - byte)));
    const image = chart.image(fit.values, (value) => (value === null ? [0, 0, 0, 0] : [...mixed(value), 190]));
    const parts = [image, dots(chart, scene.points, (n) => ({ fill: `rgb(${mixed(fit.targets[n])})` }))];
    const note = `${fit.title} runs from ${low.toPrecision(3)} (blue) to ${high.toPrecision(3)} (orange).`;
    return { chart, parts, points: scene.points, names: frame.names, note };
  }
  const [[left], [right]] = frame.box;
  const [low, high] = heights ?? extent([...fit.values, ...fit.targets], 0.15);
  const chart = new Chart([[left, low], [right, high]], width, Math.min(height, 0.8 * width));
  const curve = fit.values.map((value, n) => [left + ((right - left) * n) / (fit.values.length - 1), value]);
  const points = scene.points.map(([x], n) => [x, fit.targets[n]]);
  const parts = [svg("path", { d: chart.curve(curve), class: "curve", stroke: colour(1) }), dots(chart, points)];
  return { chart, parts, points, names: [frame.names[0], fit.title] };
}
