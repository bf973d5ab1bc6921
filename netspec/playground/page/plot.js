// The picture with axes, and what the pointer and the keyboard do in it.

import { ARROWS, byId, clamp, fill, svg } from "./dom.js";
import { drawPlane, drawRegression, drawUnit } from "./plane.js";

const REACH = { mouse: 12, pen: 14, touch: 22 }; // pixels within which a point is taken
const LEAST_DRAG = 4; // pixels
const KEY_STEPS = 40; // across the picture

const root = byId("plot");
const litLayer = svg("g");
const cursorLayer = svg("g");

const ring = (pixel, kind, r = 12) => svg("circle", { cx: pixel[0], cy: pixel[1], r, class: `ring ${kind}` });

// `actions` has probe(inputs), edit(edit, run) and brush(), which is the class that a click adds, or null.
export class Plot {
  constructor(actions) {
    Object.assign(this, { actions, drawn: null, cursor: null, selected: null, press: null });
    root.addEventListener("pointerdown", (event) => this.down(event));
    root.addEventListener("pointermove", (event) => this.move(event));
    root.addEventListener("pointerup", (event) => this.up(event));
    root.addEventListener("pointercancel", () => (this.press = null));
    root.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.point(null));
    root.addEventListener("keydown", (event) => this.key(event));
    root.addEventListener("blur", () => this.point(null));
    root.addEventListener("contextmenu", (event) => {
      if (event.pointerType === "touch" || this.rowAt(event) === null) return;
      event.preventDefault();
      this.select(this.rowAt(event));
      this.remove();
    });
    // A finger on a point drags it. Anywhere else it scrolls the page.
    root.addEventListener("touchstart", (event) => this.press?.row != null && event.preventDefault(), { passive: false });
    byId("delete-point").onclick = () => this.remove();
  }

  draw(network, options) {
    this.network = network;
    const { scene, marks, points, training } = network;
    const width = Math.max(200, byId("picture").clientWidth);
    const height = Math.min(width, Math.max(360, innerHeight - (training ? 400 : 270)));
    this.drawn = (scene.kind === "plane" ? drawPlane : drawRegression)(scene, options, width, height);
    const { chart, parts, names } = this.drawn;
    const rings = (rows, kind) => rows.map((row) => this.pixelOf(row)).map((pixel) => pixel && ring(pixel, kind));
    const hatch = { id: "hatch", width: 8, height: 8, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
    root.setAttribute("viewBox", `0 0 ${width} ${chart.fullHeight}`);
    fill(
      root,
      svg("pattern", hatch, svg("path", { d: "M4 0V8", class: "hatch" })),
      svg("clipPath", { id: "window" }, svg("rect", chart.rectangle)),
      svg("g", { "clip-path": "url(#window)" }, parts, fill(litLayer), rings(points.wrong, "wrong"), rings([training?.update?.row], "cause")),
      chart.axes(names, scene.frame.whole),
      this.drawn.still ? null : marks.map((mark) => this.mark(mark)),
      cursorLayer,
    );
    this.select(this.pixelOf(this.selected) ? this.selected : null);
  }

  clear() {
    this.drawn = null;
    this.select(null);
  }

  light(signal) {
    if (this.drawn) fill(litLayer, drawUnit(this.network.scene, this.drawn.chart, signal));
  }

  // A counterexample. One that is outside the picture is drawn at its edge.
  mark({ title, text, inputs }) {
    const { chart } = this.drawn;
    const [first, second] = this.network.scene.frame.axes;
    const place = [inputs[first], second === undefined ? (chart.lowY + chart.highY) / 2 : inputs[second]];
    const [x, y] = chart.pixel(this.inside(place));
    const onLeft = x < chart.left + chart.width / 2;
    const label = { x: x + (onLeft ? 15 : -15), y: clamp(y + 4, 22, chart.bottom - 6), "text-anchor": onLeft ? "start" : "end" };
    return svg(
      "g",
      { class: "counterexample" },
      svg("title", {}, text),
      ring([x, y], "", 10),
      svg("path", { d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` }),
      svg("text", label, chart.holds(place) ? title : `${title}, further out`),
    );
  }

  inside([x, y]) {
    const { chart } = this.drawn;
    return [clamp(x, chart.lowX, chart.highX), clamp(y, chart.lowY, chart.highY)];
  }

  placeOf(row) {
    return this.drawn?.points[this.network.scene.rows.indexOf(row)];
  }

  pixelOf(row) {
    const place = this.placeOf(row);
    return place && this.drawn.chart.pixel(place);
  }

  pixelAt(event) {
    const bounds = root.getBoundingClientRect();
    const scale = root.viewBox.baseVal.width / bounds.width;
    return [(event.clientX - bounds.left) * scale, (event.clientY - bounds.top) * scale];
  }

  rowAt(event) {
    if (!this.drawn || !this.network.editable) return null;
    const [x, y] = this.pixelAt(event);
    const distances = this.drawn.points.map(this.drawn.chart.pixel).map(([u, v]) => Math.hypot(x - u, y - v));
    const least = Math.min(...distances);
    return least <= (REACH[event.pointerType] ?? REACH.mouse) ? this.network.scene.rows[distances.indexOf(least)] : null;
  }

  // Every input's value at a place in the picture.
  inputsAt(place) {
    const { axes, opposites, held, whole } = this.network.scene.frame;
    const inputs = [...held];
    axes.forEach((axis, n) => {
      const places = clamp(Math.ceil(-Math.log10(this.drawn.chart.spans[n] / 400)), 0, 100);
      inputs[axis] = Number(place[n].toFixed(whole[n] ? 0 : places)) + 0;
      if (opposites[n] !== null) inputs[opposites[n]] -= inputs[axis];
    });
    return inputs;
  }

  point(place, showCursor = false) {
    if (!this.drawn || this.drawn.still) return;
    this.cursor = place ?? this.cursor;
    this.showsCursor = showCursor;
    this.drawCursor();
    this.actions.probe(place && this.inputsAt(place));
  }

  select(row) {
    this.selected = row;
    byId("delete-point").hidden = row === null;
    this.drawCursor();
  }

  drawCursor() {
    const selected = this.pixelOf(this.selected);
    const [x, y] = this.drawn && this.showsCursor ? this.drawn.chart.pixel(this.cursor) : [];
    fill(cursorLayer, selected && ring(selected, "selected"), x && svg("path", { d: `M${x - 9} ${y}h18m-9 -9v18`, class: "cursor" }));
  }

  edit(kind, place, more, run) {
    const { chart, names } = this.drawn;
    const { opposites } = this.network.scene.frame;
    const inputs = this.inputsAt(this.inside(place));
    const along = (values) => names.map((name, n) => [name, values[n]]);
    const others = this.network.inputs.map((name, n) => [name, inputs[n]]).filter((_, n) => kind === "add" || opposites.includes(n));
    const values = Object.fromEntries([...others, ...along(this.inside(place))]);
    this.actions.edit({ do: kind, values, spans: Object.fromEntries(along(chart.spans)), ...more }, run);
  }

  add(place) {
    const target = this.actions.brush();
    if (target !== null && this.drawn.chart.holds(place)) this.edit("add", place, { target });
  }

  remove() {
    if (this.selected !== null) this.actions.edit({ do: "delete", row: this.selected });
    this.select(null);
  }

  down(event) {
    if (!this.drawn || event.button) return;
    this.press = { row: this.rowAt(event), pixel: this.pixelAt(event), run: {}, moved: false };
    this.select(this.press.row);
    if (this.press.row !== null) root.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (!this.drawn) return;
    const { press } = this;
    const pixel = this.pixelAt(event);
    const place = this.drawn.chart.value(pixel);
    if (press) press.moved ||= Math.hypot(pixel[0] - press.pixel[0], pixel[1] - press.pixel[1]) > LEAST_DRAG;
    if (press?.moved && press.row !== null) return this.edit("move", place, { row: press.row }, press.run);
    root.classList.toggle("grabs", this.rowAt(event) !== null);
    this.point(this.drawn.chart.holds(place) ? place : null);
  }

  up(event) {
    const { press } = this;
    this.press = null;
    if (!press || press.moved || !this.drawn) return;
    const place = this.drawn.chart.value(this.pixelAt(event));
    if (press.row === null) this.add(place);
    if (this.drawn.chart.holds(place)) this.point(place);
  }

  key(event) {
    if (!this.drawn || event.ctrlKey || event.metaKey || event.altKey) return;
    const { chart } = this.drawn;
    const { rows, frame } = this.network.scene;
    const cursor = this.inside(this.cursor ?? [(chart.lowX + chart.highX) / 2, (chart.lowY + chart.highY) / 2]);
    const turn = { n: 1, p: -1 }[event.key];
    if (ARROWS[event.key]) {
      const [across, down] = ARROWS[event.key];
      const [x, y] = chart.spans.map((span, n) => Math.max(frame.whole[n] ? 1 : 0, span / KEY_STEPS));
      const place = this.inside([cursor[0] + across * x, cursor[1] - down * y]);
      if (event.shiftKey && this.selected !== null) this.edit("move", place, { row: this.selected });
      else this.select(null);
      this.point(place, true);
    } else if (turn && this.drawn.points.length) {
      const at = rows.indexOf(this.selected);
      const row = rows.at(at < 0 ? Math.min(turn, 0) : (at + turn) % rows.length);
      this.select(row);
      this.point(this.placeOf(row), true);
    } else if (event.key === "Enter" || event.key === " ") this.add(cursor);
    else if (event.key === "Delete" || event.key === "Backspace") this.remove();
    else return;
    event.preventDefault();
  }
}
