// The playground. This file passes the user's changes to Python, and Python's answers to the parts that draw.

import { browse, byId, newest, toast } from "./dom.js";
import { listProblems, showText } from "./editor.js";
import { setUpMenus, setUpTheme } from "./menus.js";
import { drawDiagram, drawSummary, drawTable, mark } from "./network.js";
import { Picture } from "./picture.js";
import { start } from "./python.js";
import { Player } from "./training.js";
import { Work, recall, remember } from "./work.js";

const SLOW = 400; // ms, after which a compile can be cancelled
const OUTDATED = 2000; // ms, after which the compile of a text that has changed is cancelled
const TYPING_PAUSE = 700; // ms, which ends a step of undo

const work = new Work(() => toast("This browser keeps nothing for this page, so download your spec before you leave."));
const picture = new Picture({ probe: (inputs) => probe(inputs), edit, look });
const player = new Player((step) => refresh({ step }));

let python;
let view = {}; // the slice, the window, the fictive input and the training's step
let shown = null; // the last good network, and the spec that it came from
const edits = []; // of the pointer, which wait for their turn
let wanted = false; // whether the picture is out of date
let pumping = null;
let loading = ""; // what the static site is waiting for

function setStatus(text, kind = "") {
  byId("status").textContent = text;
  document.body.dataset.state = kind;
  byId("cancel").hidden = kind !== "busy";
  byId("again").hidden = kind !== "stopped";
}

function drawSpec(problems) {
  showText(work.spec.text, problems);
  byId("name").textContent = work.spec.name;
  byId("syntax").value = work.spec.syntax;
  byId("undo").disabled = !work.canGo(-1);
  byId("redo").disabled = !work.canGo(1);
}

function drawNetwork() {
  if (!shown) return;
  for (const draw of [drawDiagram, drawTable, drawSummary]) draw(shown.network);
  picture.draw(shown.network);
  player.draw(shown.network);
  light(null);
}

// One request runs at a time. Whatever changes meanwhile is asked for in the next.
function refresh(more = {}) {
  Object.assign(view, more);
  wanted = true;
  return pump();
}

function pump() {
  if (!python) return null;
  return (pumping ??= (async () => {
    try {
      do {
        wanted = false;
        await update(edits.shift());
      } while (wanted || edits.length);
    } finally {
      pumping = null;
      document.body.ariaBusy = false;
    }
  })());
}

async function update(job) {
  const before = work.spec;
  // A drag always starts from the text that it began with, so that passing over another point does not end it.
  if (job?.run) job.run.text ??= before.text;
  const timer = setTimeout(() => setStatus(loading || "Compiling…", "busy"), SLOW);
  const watch = setInterval(() => work.spec.text !== before.text && python.cancel(), OUTDATED);
  document.body.ariaBusy = true;
  try {
    const reply = await python.ask({ ask: "show", ...before, text: job?.run?.text ?? before.text, edit: job?.edit, view });
    if (work.spec !== before) return; // it was typed over
    work.change({ text: reply.text }, job?.run);
    present(reply);
  } catch (error) {
    if (job && error.name !== "Cancelled") {
      toast(error.message);
      wanted = true;
    } else if (!wanted) setStatus(error.name === "Cancelled" ? "Cancelled." : error.message, "stopped");
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
  }
}

function present({ problems, network }) {
  drawSpec(problems);
  listProblems(problems);
  byId("marking").hidden = true;
  if (!network) return setStatus(shown ? "The picture is of the last spec that compiled." : "This spec has an error.", "error");
  setStatus(network.ok ? "✓ Every check passes." : "✗ A check fails.", network.ok ? "ok" : "failed");
  shown = { spec: work.spec, network };
  drawNetwork();
  if (network.scene.kind !== "bitmap") probe(null);
}

function changed(newView) {
  view = { ...newView, fictive: view.fictive };
  edits.length = 0;
  picture.options.heights = null;
  player.stop();
  drawSpec();
  refresh();
}

function open(spec) {
  work.change(spec);
  picture.reset();
  changed({});
}

function look(newView) {
  changed({ ...newView, step: view.step });
}

function edit(change, run = null) {
  if (!run?.text && shown.spec.text !== work.spec.text) return toast("The picture is not of this text. Correct the text, or undo.");
  player.stop();
  view = { ...picture.heldView(), fictive: view.fictive };
  if (run && edits.at(-1)?.run === run) edits.pop();
  edits.push({ edit: change, run });
  pump();
}

const probe = newest(async (inputs) => {
  const asked = inputs && document.body.dataset.state !== "busy";
  const found = asked ? await python.ask({ ask: "probe", ...shown.spec, inputs, view }).catch(() => null) : null;
  mark("fires", found?.firing, "source");
  const pad = byId("pad-answer");
  if (pad) pad.textContent = found?.text ?? "";
  const first = shown?.network.marks[0];
  const usual = first ? `${first.title}: ${first.text}` : "";
  byId("readout").textContent = found && !pad ? `${found.point} → ${found.text}` : usual;
});

let lit = null;

async function light(element) {
  const signal = (lit = element ? Number(element.dataset.signal) : null);
  mark("lit", element && [signal], "target");
  picture.plot.light(signal);
  byId("unit").textContent = element ? "" : "Point at a unit to see its plane or its cell.";
  if (!element) return;
  shown.sentences ??= python.ask({ ask: "units", ...shown.spec, view }).catch(() => ({ units: {} }));
  const { units } = await shown.sentences;
  if (lit === signal) byId("unit").textContent = units[signal] ?? "";
}

async function markNetwork(key, name) {
  const { ok, lines, scene, marks } = await python.ask({ ask: "mark", ...work.spec, key, name, view });
  byId("marking").textContent = [`${name} ${ok ? "meets" : "is not shown to meet"} this spec:`, ...lines].join("\n");
  byId("marking").hidden = false;
  picture.draw({ ...shown.network, scene, marks });
}

function undo(distance) {
  const { name } = work.spec;
  work.go(distance);
  changed(name === work.spec.name ? { axes: view.axes } : {});
}

let typing = { at: 0 };
byId("text").addEventListener("input", (event) => {
  if (event.target.value === work.spec.text) return;
  if (event.timeStamp - typing.at > TYPING_PAUSE || event.inputType === "insertFromPaste") typing = {};
  typing.at = event.timeStamp;
  work.change({ text: event.target.value }, typing);
  changed({ axes: view.axes });
});
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
  if (!work.spec || (key !== "z" && key !== "y")) return;
  event.preventDefault(); // the text box's own history knows nothing of the pointer's changes
  undo(key === "y" || event.shiftKey ? 1 : -1);
});
byId("undo").onclick = () => undo(-1);
byId("redo").onclick = () => undo(1);
byId("syntax").onchange = ({ target }) => open({ syntax: target.value });
byId("fictive").onchange = ({ target }) => refresh({ fictive: target.checked });
byId("enlarge").onchange = drawNetwork;
byId("cancel").onclick = () => {
  wanted = false;
  edits.length = 0;
  python.cancel();
};
byId("again").onclick = () => refresh();
browse(byId("diagram"), ".node:not(.input)", light);
browse(byId("table"), "[data-signal]", light);
browse(byId("grids"), "[data-signal]", light);
let width = innerWidth;
addEventListener("resize", () => width !== (width = innerWidth) && drawNetwork());
setUpTheme();
byId("unserved").remove();

try {
  if (work.spec) drawSpec();
  byId("text").readOnly = true;
  const ready = await start((text) => {
    loading = text;
    if (!python || document.body.dataset.state === "busy") byId("status").textContent = text || "Compiling…";
  });
  const facts = await ready.ask({ ask: "start" });
  // The named file opens when it is new or has changed. Otherwise the work on it goes on.
  const isNew = facts.opened && JSON.stringify(facts.opened) !== JSON.stringify(recall("opened"));
  const { name, syntax, text } = facts.opened ?? facts.gallery[0];
  if (isNew || !work.spec) work.change({ name, syntax, text });
  remember("opened", facts.opened);
  await setUpMenus({ python: ready, work, open, refresh, mark: markNetwork }, facts);
  python = ready;
  byId("text").readOnly = false;
  changed({});
} catch (error) {
  setStatus(error.message, "error");
}
