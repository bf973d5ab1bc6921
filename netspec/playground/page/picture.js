// The picture's card: it chooses the drawing for a scene, and shows the controls that suit it.

import { swatch, usePalette } from "./chart.js";
import { byId, choices, fill, html } from "./dom.js";
import { bitmaps, karnaugh } from "./grids.js";
import { importance } from "./importance.js";
import { STAGES, hasStages } from "./plane.js";
import { Plot } from "./plot.js";

const WITHOUT_AXES = { karnaugh, bitmap: bitmaps, importance };
const MOST_BRUSHES = 26;
const MOST_HELD = 6;
const LOOK = null; // the brush that adds nothing
const NEW_CLASS = -1;
const HINTS = {
  editing:
    "Click to add a point, drag to move one, and right-click to delete one. " +
    "Keys: arrows aim, Enter adds, N and P pick a point, Shift with arrows moves it, and Delete removes it.",
  looking: "Point at the picture, or use the arrow keys in it, to see which units fire.",
  karnaugh: "Point at a square to see which gates fire.",
  bitmap: "Draw on the pad to see its class.",
};

// `actions` has probe(inputs), edit(edit, run) and look(view), which asks for another slice or window.
export class Picture {
  constructor(actions) {
    this.actions = { ...actions, brush: () => this.target() };
    this.plot = new Plot(this.actions);
    this.reset();
  }

  reset() {
    this.options = { output: 0, stage: STAGES.length - 1, heights: null };
    this.brush = undefined;
    this.plot.select(null);
  }

  // The view that keeps the window where it is, so that the picture does not slide from under the pointer.
  heldView() {
    if (!this.plot.drawn) return {};
    const { chart } = this.plot.drawn;
    const { frame } = this.network.scene;
    this.options.heights = [chart.lowY, chart.highY];
    return { box: frame.box, axes: frame.names, at: Object.fromEntries(this.held) };
  }

  draw(network = this.network) {
    if (!network) return;
    this.network = network;
    const { scene } = network;
    const other = WITHOUT_AXES[scene.kind];
    usePalette(network.palette);
    byId("plot").toggleAttribute("hidden", Boolean(other));
    fill(byId("grids"), other?.(network, this.actions));
    if (other) this.plot.clear();
    else this.plot.draw(network, this.options);
    const stages = hasStages(scene) ? STAGES.map((text, value) => ({ value, text })) : [];
    choices(byId("stages"), stages, this.options.stage, (stage) => this.set({ stage }));
    this.drawBrushes();
    this.drawTools();
    this.drawHeld();
    const hint = other ? HINTS[scene.kind] : this.plot.drawn.still ? "" : this.canAdd ? HINTS.editing : HINTS.looking;
    byId("hint").textContent = [this.plot.drawn?.note, ...(scene.notes ?? []), hint].filter(Boolean).join(" ");
  }

  set(options) {
    Object.assign(this.options, options);
    this.draw();
  }

  get labels() {
    const { scene, classes } = this.network;
    return scene.classes ?? classes;
  }

  get canAdd() {
    const { scene, editable } = this.network;
    const curve = scene.kind === "regression" && scene.frame.axes.length === 1 && !this.plot.drawn.still;
    return editable && (curve || scene.kind === "plane" || scene.kind === "bitmap");
  }

  // The class that a new point gets.
  target() {
    if (!this.canAdd || this.brush === LOOK) return null;
    if (this.brush !== NEW_CLASS) return this.labels[this.brush] ?? "";
    const { labels } = this;
    const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ", `class${labels.length + 1}`];
    this.brush = labels.length; // the next click adds to the new class
    return letters.find((letter) => !labels.includes(letter));
  }

  drawBrushes() {
    const { scene, classes } = this.network;
    const labels = this.labels.slice(0, MOST_BRUSHES);
    const group = byId("brushes");
    const options = labels.map((text, value) => ({ value, text, icon: swatch(value) }));
    if (this.canAdd) {
      if (!labels.length) options.push({ value: 0, text: "Add points" });
      if (classes.length) options.push({ value: NEW_CLASS, text: "+ New class" });
      if (scene.kind !== "bitmap") options.push({ value: LOOK, text: "Only look" });
      const isFull = scene.frame?.whole.every(Boolean) && !classes.length; // a truth table has its rows already
      if (!options.some(({ value }) => value === this.brush)) this.brush = isFull ? LOOK : 0;
    }
    choices(group, this.canAdd || scene.kind === "plane" ? options : [], this.canAdd && this.brush, (value) => (this.brush = value));
    group.classList.toggle("key", !this.canAdd);
    for (const input of group.querySelectorAll("input")) input.disabled = !this.canAdd;
  }

  drawTools() {
    const { scene, inputs } = this.network;
    const { frame } = scene;
    const titles = (scene.panels ?? scene.fits ?? []).map(({ title }) => title);
    const key = JSON.stringify([frame?.names, frame && inputs, titles]);
    const tools = byId("view");
    if (tools.dataset.key === key) return;
    tools.dataset.key = key;
    const focused = tools.contains(document.activeElement) && document.activeElement.ariaLabel;
    const menu = (label, names, chosen, choose) =>
      html(
        "select",
        { "aria-label": label, onchange: (event) => choose(event.target.selectedIndex) },
        names.map((name, n) => html("option", { selected: n === chosen }, name)),
      );
    const axis = (position, n) =>
      menu(["Across", "Up"][n], inputs, position, (chosen) => {
        const swaps = frame.names.includes(inputs[chosen]);
        this.actions.look({ axes: swaps ? frame.names.toReversed() : frame.names.with(n, inputs[chosen]) });
      });
    const button = (label, text, onclick) => html("button", { "aria-label": label, title: label, onclick }, text);
    fill(
      tools,
      titles.length > 1 && menu("Output", titles, this.options.output, (output) => this.set({ output })),
      frame && inputs.length > 2 && frame.axes.map(axis),
      frame && [
        button("Zoom out", "−", () => this.zoom(1.5)),
        button("Zoom in", "+", () => this.zoom(1 / 1.5)),
        button("Fit the window to the points", "Fit", () => this.actions.look({ ...this.heldView(), box: null })),
      ],
    );
    [...tools.children].find((tool) => tool.ariaLabel === focused)?.focus();
  }

  // The name and the value of each number that the slice holds.
  get held() {
    const { scene, inputs, numbers } = this.network;
    const { axes = [], held = [] } = scene.frame ?? {};
    return held.map((value, n) => [inputs[n], value]).filter((_, n) => numbers[n] && !axes.includes(n));
  }

  drawHeld() {
    const bar = byId("held");
    const held = this.held.slice(0, MOST_HELD);
    const key = JSON.stringify(held.map(([name]) => name));
    const hold = (name, value) => {
      const view = this.heldView();
      if (Number.isFinite(value)) this.actions.look({ ...view, at: { ...view.at, [name]: value } });
    };
    const field = ([name]) =>
      html("label", {}, `${name} = `, html("input", { type: "number", step: "any", onchange: ({ target }) => hold(name, target.valueAsNumber) }));
    if (bar.dataset.key !== key) fill(bar, held.map(field));
    bar.dataset.key = key;
    bar.querySelectorAll("input").forEach((input, n) => (input.value = held[n][1]));
  }

  zoom(factor) {
    const { box, names } = this.network.scene.frame;
    const scaled = (value, axis) => {
      const middle = (box[0][axis] + box[1][axis]) / 2;
      return axis < names.length ? middle + factor * (value - middle) : value;
    };
    this.actions.look({ ...this.heldView(), box: box.map((corner) => corner.map(scaled)) });
  }
}
