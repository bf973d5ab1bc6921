// What the pictures share: the classes' colours and shapes, and a pair of axes.

import { clipped, html, path, svg } from "./dom.js";

let palette = { colours: ["#888888"], markers: "o" };

export const usePalette = (given) => (palette = given);
export const colour = (answer) => (answer < 0 ? "#888888" : palette.colours[answer % palette.colours.length]);

const star = Array.from({ length: 10 }, (_, n) => [Math.sin, Math.cos].map((f) => -f((n * Math.PI) / 5) * (n % 2 ? 0.6 : 1.45)));
const arm = [[-0.4, -1.15], [0.4, -1.15], [0.4, -0.4], [1.15, -0.4], [1.15, 0.4], [0.4, 0.4]];
// By matplotlib's names, so that a class looks the same in a downloaded picture.
const SHAPES = {
  s: [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  "^": [[0, -1.25], [1.2, 0.9], [-1.2, 0.9]],
  D: [[0, -1.25], [1.25, 0], [0, 1.25], [-1.25, 0]],
  v: [[0, 1.25], [1.2, -0.9], [-1.2, -0.9]],
  P: [...arm, ...arm.map(([x, y]) => [-x, -y])],
  "*": star,
};

export function marker(answer, [x, y], size, attributes = {}) {
  const shape = SHAPES[palette.markers[answer % palette.markers.length]];
  const look = { class: "point", fill: colour(answer), ...attributes };
  if (!shape) return svg("circle", { cx: x, cy: y, r: size, ...look });
  return svg("path", { d: path(shape.map(([u, v]) => [x + u * size, y + v * size]), true), ...look });
}

export const swatch = (answer) =>
  svg("svg", { width: 16, height: 16, "aria-hidden": true }, marker(answer, [8, 8], 5.5, { class: "swatch" }));

export const legend = (names, answers = names.map((_, n) => n)) =>
  html("p", { class: "legend" }, answers.map((answer, n) => html("span", {}, swatch(answer), names[n])));

export const short = (value) => String(Number(value.toPrecision(10))).replace("-", "−");

function ticks(low, high, count, whole) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(whole ? 1 : 0, [1, 2, 5, 10].find((factor) => factor * power >= rough) * power);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(20, Math.floor(high / step) - first + 1) }, (_, n) => (first + n) * step);
}

// Between the numbers in `box` and the pixels of a drawing. With `alike`, a unit is as long on both axes.
export class Chart {
  constructor(box, width, height, { alike = false, left = 46, bottom = 40 } = {}) {
    [[this.lowX, this.lowY], [this.highX, this.highY]] = box;
    this.spans = [this.highX - this.lowX, this.highY - this.lowY];
    this.top = 8;
    this.width = width - left - 16;
    this.height = height - bottom - this.top;
    this.left = left;
    if (alike) {
      const scale = Math.min(this.width / this.spans[0], this.height / this.spans[1]);
      this.left += (this.width - scale * this.spans[0]) / 2;
      [this.width, this.height] = this.spans.map((span) => span * scale);
    }
    this.bottom = this.top + this.height;
    this.fullHeight = this.bottom + bottom;
    this.rectangle = { x: this.left, y: this.top, width: this.width, height: this.height };
  }

  pixel = ([x, y]) => [
    this.left + ((x - this.lowX) / this.spans[0]) * this.width,
    this.bottom - ((y - this.lowY) / this.spans[1]) * this.height,
  ];

  value = ([x, y]) => [
    this.lowX + ((x - this.left) / this.width) * this.spans[0],
    this.lowY + ((this.bottom - y) / this.height) * this.spans[1],
  ];

  holds = ([x, y]) => this.lowX <= x && x <= this.highX && this.lowY <= y && y <= this.highY;

  lines = (list, closed = false) => list.map((points) => path(points.map(this.pixel), closed)).join("");

  // A curve, with a break wherever it has no value.
  curve(points) {
    const runs = [[]];
    for (const point of points) point.includes(null) ? runs.push([]) : runs.at(-1).push(point);
    return this.lines(runs.filter((run) => run.length));
  }

  axes([xName, yName], whole = []) {
    const middle = { "text-anchor": "middle" };
    const across = (value) => svg("text", { x: this.pixel([value, 0])[0], y: this.bottom + 15, ...middle }, short(value));
    const up = (value) => svg("text", { x: this.left - 5, y: this.pixel([0, value])[1] + 4, "text-anchor": "end" }, short(value));
    const turned = `translate(${this.left - 35} ${this.top + this.height / 2}) rotate(-90)`;
    return svg(
      "g",
      { class: "axes" },
      svg("rect", this.rectangle),
      xName != null && ticks(this.lowX, this.highX, this.width / 50, whole[0]).map(across),
      yName != null && ticks(this.lowY, this.highY, Math.max(2.5, this.height / 50), whole[1]).map(up),
      xName && svg("text", { class: "title", x: this.left + this.width / 2, y: this.bottom + 33, ...middle }, clipped(xName, 40)),
      yName && svg("text", { class: "title", transform: turned, ...middle }, clipped(yName, 40)),
    );
  }

  // A grid of colours, by row upwards. `rgba` gives the four bytes for a value.
  image(grid, rgba) {
    const canvas = html("canvas", { width: grid[0].length, height: grid.length });
    const bytes = Uint8ClampedArray.from(grid.toReversed().flatMap((row) => row.flatMap(rgba)));
    canvas.getContext("2d").putImageData(new ImageData(bytes, canvas.width), 0, 0);
    return svg("image", { ...this.rectangle, href: canvas.toDataURL(), preserveAspectRatio: "none" });
  }
}

export const bytesOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

export function extent(values, margin = 0.08) {
  const known = values.filter((value) => value !== null);
  const low = known.length ? known.reduce((a, b) => Math.min(a, b)) : 0;
  const high = known.length ? known.reduce((a, b) => Math.max(a, b)) : 0;
  const room = margin * (high - low) || Math.abs(low) / 10 || 1;
  return [low - room, high + room];
}
