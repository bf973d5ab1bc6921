// The text box. Its own letters are invisible, and lie over a coloured copy that also marks the problems.

import { byId, fill, html } from "./dom.js";

const TOKENS = /("(?:[^"\\]|\\.)*")|(#.*)|(^[a-z]+\b(?!\s*=))|((?<![\w.])\d+(?:\.\d+)?(?:e[-+]?\d+)?)/g;
const KINDS = ["string", "comment", "keyword", "number"];
const MOST_COLOURED = 30_000; // characters
const MOST_PROBLEMS = 20;
const MOST_NOTES = 2; // more are folded away

const area = byId("text");
const copy = byId("coloured");

// Python counts code points, and JavaScript halves of some.
const offset = (line, column) => [...line].slice(0, column - 1).join("").length;

function lineElement(line, problems, coloured) {
  const ranges = [...(coloured ? line.matchAll(TOKENS) : [])].map((found) => ({
    start: found.index,
    end: found.index + found[0].length,
    kind: KINDS[found.slice(1).findIndex(Boolean)],
  }));
  for (const { span, severity } of problems) {
    const start = Math.min(offset(line, span.column), Math.max(0, line.length - 1));
    ranges.push({ start, end: Math.max(start + 1, offset(line, span.column + span.width)), kind: `marked ${severity}` });
  }
  const cuts = [...new Set([0, line.length, ...ranges.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, n) => {
    const kinds = ranges.filter((range) => range.start <= cuts[n] && end <= range.end).map((range) => range.kind);
    const text = line.slice(cuts[n], end);
    return kinds.length ? html("span", { class: kinds.join(" ") }, text) : text;
  });
  return html("div", { class: problems[0]?.severity }, pieces);
}

let drawn = null;

export function showText(text, problems = []) {
  const key = JSON.stringify([text, problems]);
  if (key === drawn && area.value === text) return;
  drawn = key;
  if (area.value !== text) {
    const before = area.value;
    let same = 0;
    while (same < text.length && text[same] === before[same]) same += 1;
    area.value = text;
    const caret = same + Math.max(0, text.length - before.length); // after what an undo has put back
    if (document.activeElement === area) area.setSelectionRange(caret, caret);
  }
  const marks = problems.flatMap((problem) => [problem, { ...problem, span: problem.other }]).filter(({ span }) => span);
  const lines = text.split("\n");
  const coloured = text.length <= MOST_COLOURED;
  fill(copy, lines.map((line, n) => lineElement(line, marks.filter(({ span }) => span.line === n + 1), coloured)));
  const first = problems.find(({ severity, span }) => span && severity === "error");
  copy.children[first?.span.line - 1]?.append(html("aside", {}, html("b", {}, first.message), first.help));
}

function select({ line, column, width }) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
  area.focus();
  area.setSelectionRange(start + offset(lines[line - 1], column), start + offset(lines[line - 1], column + width));
  copy.children[line - 1].scrollIntoView({ block: "nearest" });
}

export function listProblems(problems) {
  const item = ({ severity, message, help, span }) =>
    html(
      "li",
      { class: severity },
      html("b", {}, { error: "Error", failure: "Failed", notice: "Note" }[severity]),
      span && html("button", { onclick: () => select(span) }, `line ${span.line}`),
      html("span", {}, message),
      help && html("span", { class: "help" }, help),
    );
  const notes = problems.filter(({ severity }) => severity === "notice");
  const folded = notes.length > MOST_NOTES ? notes : [];
  const details = html("details", {}, html("summary", {}, `${folded.length} notes`), html("ul", {}, folded.map(item)));
  const shown = problems.filter((problem) => !folded.includes(problem)).slice(0, MOST_PROBLEMS);
  fill(byId("problems"), shown.map(item), folded.length > 0 && html("li", { class: "notice" }, details));
}
