// Stepping and playing through a training. Python gives the network after each update.

import { Chart, colour, extent } from "./chart.js";
import { byId, clamp, fill, html, svg } from "./dom.js";

const PAUSES = [60, 800]; // ms between updates
const WHOLE_PLAY = 12_000; // ms

const slider = byId("step");
const playButton = byId("step-play");

// `show(step)` asks for the network after that update, and settles once it is drawn.
export class Player {
  constructor(show) {
    Object.assign(this, { show, last: 0, step: 0, playing: null });
    byId("step-first").onclick = () => this.jump(0);
    byId("step-back").onclick = () => this.jump(this.step - 1);
    byId("step-next").onclick = () => this.jump(this.step === this.last ? 0 : this.step + 1);
    slider.oninput = () => this.jump(slider.valueAsNumber);
    playButton.onclick = () => (this.playing ? this.stop() : this.play());
  }

  go(step) {
    this.step = clamp(step, 0, this.last);
    slider.value = this.step;
    return this.show(this.step);
  }

  jump(step) {
    this.stop();
    this.go(step);
  }

  stop() {
    this.playing = null;
    playButton.textContent = "Play";
  }

  async play() {
    const mine = (this.playing = {});
    playButton.textContent = "Pause";
    const pause = () => new Promise((resolve) => setTimeout(resolve, clamp(WHOLE_PLAY / this.last, ...PAUSES)));
    for (let step = this.step < this.last ? this.step + 1 : 0; step <= this.last && this.playing === mine; step += 1) {
      await Promise.all([this.go(step), pause()]);
    }
    if (this.playing === mine) this.stop();
  }

  draw({ training }) {
    byId("training").hidden = !training;
    if (!training) return;
    const { steps, update, history, measure } = training;
    this.last = Math.max(0, steps - 1);
    byId("player").hidden = !steps;
    slider.max = this.last;
    if (!update) slider.value = this.step = this.last;
    const heading = !update ? `Trained in ${history.length} ${history.length === 1 ? "pass" : "passes"}.` : update.number ? `Update ${update.number} of ${this.last}.` : "The start.";
    const cells = (update?.cells ?? []).map(([name, value]) => html("span", {}, `${name} `, html("b", {}, value)));
    fill(byId("update"), html("b", {}, heading), cells);

    const root = byId("history");
    const width = Math.max(200, byId("training").clientWidth);
    const box = [[0.5, 0], [history.length + 0.5, extent(history)[1]]];
    const chart = new Chart(box, width, 112);
    const points = history.map((value, n) => [n + 1, value]);
    const dot = ([cx, cy], r) => svg("circle", { cx, cy, r, fill: colour(0) });
    root.setAttribute("viewBox", `0 0 ${width} ${chart.fullHeight}`);
    root.setAttribute("aria-label", `The ${measure} of each pass`);
    fill(
      root,
      chart.axes(["pass", measure], [true, measure === "mistakes"]),
      svg("path", { d: chart.curve(points), class: "curve", stroke: colour(0) }),
      points.map((point, n) => (n + 1 === update?.epoch ? dot(chart.pixel(point), 6) : points.length <= 30 && dot(chart.pixel(point), 3))),
    );
  }
}
