// The pictures without axes: Karnaugh maps, and bitmaps with a pad to draw on.

import { colour, legend } from "./chart.js";
import { browse, clipped, html, svg } from "./dom.js";

export function karnaugh({ scene, marks }, actions) {
  const inputsOf = (code) => {
    const inputs = [...scene.held];
    scene.free.forEach((position, n) => (inputs[position] = Number(code[n])));
    return inputs;
  };
  const forBits = scene.titles[0] !== "";

  function cell(answer, code) {
    const marked = marks.some(({ inputs }) => String(inputs) === String(inputsOf(code)));
    const text = answer < 0 ? "–" : clipped(scene.classes[answer], 6);
    const element = html("td", { "data-code": code, class: marked && "counterexample" }, text);
    if (answer >= (forBits ? 1 : 0)) element.style.background = colour(answer) + "66";
    return element;
  }

  function map(title, n) {
    const row = (code, r) =>
      html("tr", {}, html("th", {}, code), scene.across_codes.map((rest, c) => cell(scene.tables[n][r][c], code + rest)));
    const head = html("tr", {}, html("th"), scene.across_codes.map((code) => html("th", {}, code)));
    return html("table", { class: "map" }, html("caption", {}, title), head, scene.down_codes.map(row));
  }

  const label = "Karnaugh maps. The arrow keys go through the inputs.";
  const maps = html("div", { class: "maps", tabindex: 0, role: "application", "aria-label": label }, scene.titles.map(map));
  maps.classList.toggle("few", scene.titles.length * scene.across_codes.length <= 8);
  browse(maps, "td", (part) => actions.probe(part && inputsOf(part.dataset.code)), () => scene.across_codes.length);
  const key = `Each row is a value of ${scene.down.join(", ")}; each column, of ${scene.across.join(", ")}.`;
  return [forBits ? null : legend(scene.classes), maps, html("p", { class: "note" }, key)];
}

function pixelGrid([rows, columns], values, look, attributes = {}) {
  const square = (value, n) => svg("rect", { x: n % columns, y: Math.floor(n / columns), width: 1, height: 1, ...look(value) });
  return svg("svg", { viewBox: `0 0 ${columns} ${rows}`, class: "pixels", ...attributes }, values.map(square));
}

let drawing = []; // it stays while the spec is edited

export function bitmaps({ scene, inputs, editable, marks }, actions) {
  const shade = (value) => ({ class: "ink", "fill-opacity": value / scene.darkest });
  if (marks.length) drawing = [...marks[0].inputs];
  if (drawing.length !== inputs.length) drawing = scene.examples[0]?.pixels.flat() ?? inputs.map(() => 0);
  const label = "The pad. The arrow keys choose a pixel, and Space changes it.";
  const pad = pixelGrid(scene.shape, drawing, shade, { id: "pad", tabindex: 0, role: "application", "aria-label": label });
  const squares = [...pad.children];

  function show(pixels) {
    drawing = pixels;
    squares.forEach((square, n) => square.setAttribute("fill-opacity", drawing[n] / scene.darkest));
    actions.probe(drawing);
  }

  let ink = 0;
  const paint = (square) => squares.includes(square) && show(drawing.with(squares.indexOf(square), ink));
  const flip = (square) => {
    ink = drawing[squares.indexOf(square)] ? 0 : scene.darkest;
    paint(square);
  };
  pad.addEventListener("pointerdown", (event) => flip(event.target));
  pad.addEventListener("pointermove", (event) => event.buttons && paint(document.elementFromPoint(event.clientX, event.clientY)));
  pad.addEventListener("keydown", (event) => {
    if (event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    flip(pad.querySelector(".current"));
  });
  browse(pad, "rect", () => {}, () => scene.shape[1]);
  actions.probe(drawing);

  const add = () => {
    const values = Object.fromEntries(inputs.map((name, n) => [name, drawing[n]]));
    actions.edit({ do: "add", values, target: actions.brush() });
  };
  const example = ({ title, pixels }) =>
    html("button", { class: "tile", onclick: () => show(pixels.flat()) }, pixelGrid(scene.shape, pixels.flat(), shade), title);
  const filter = ({ signal, title, weights }) => {
    const largest = Math.max(...weights.flat().map(Math.abs)) || 1;
    const look = (weight) => ({ class: weight < 0 ? "negative" : "positive", "fill-opacity": Math.abs(weight) / largest });
    return html("span", { class: "tile", "data-signal": signal }, pixelGrid(scene.shape, weights.flat(), look), title);
  };
  const side = html(
    "div",
    {},
    html("output", { id: "pad-answer" }),
    html("button", { onclick: () => show(drawing.map(() => 0)) }, "Clear"),
    editable && html("button", { onclick: add }, "Add to the chosen class"),
  );
  const strip = (title, tiles) => tiles.length > 0 && [html("h3", {}, title), html("div", { class: "strip" }, tiles)];
  return [
    html("div", { class: "pad" }, pad, side),
    strip(scene.examples_title, scene.examples.map(example)),
    strip(scene.filters_title, scene.filters.map(filter)),
  ];
}
