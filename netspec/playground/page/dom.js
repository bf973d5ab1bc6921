// Making elements. Users' text only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const path = (points, closed = false) =>
  "M" + points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L") + (closed ? "Z" : "");

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const clipped = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Radio buttons, each shown as its label. They are made anew only when the labels change, so that the focus stays.
export function choices(group, options, chosen, choose) {
  const key = JSON.stringify(options.map((option) => [option.value, option.text]));
  if (group.dataset.key !== key) {
    group.dataset.key = key;
    const button = ({ value, text, icon }) =>
      html("label", {}, html("input", { type: "radio", name: group.id, onchange: () => choose(value) }), icon, text);
    fill(group, options.map(button));
  }
  group.querySelectorAll("input").forEach((input, n) => (input.checked = options[n].value === chosen));
  group.hidden = !options.length;
}

// Let the pointer and the arrow keys go through the parts of an element, which is one stop for the Tab key.
export function browse(element, selector, visit, columns = () => 1) {
  let position = -1;
  const parts = () => [...element.querySelectorAll(selector)];
  const go = (part) => {
    element.querySelector(".current")?.classList.remove("current");
    part?.classList.add("current");
    if (part) position = parts().indexOf(part);
    visit(part);
  };
  element.addEventListener("pointerover", (event) => go(event.target.closest(selector)));
  element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && go(null));
  element.addEventListener("blur", () => go(null));
  element.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    const all = parts();
    go(all[position < 0 ? 0 : clamp(position + across + down * columns(), 0, all.length - 1)]);
  });
}

let toastTimer;

export function toast(text) {
  const element = byId("toast");
  element.textContent = text;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 4000 + 40 * text.length);
}

// Run a job for the newest arguments only: those that come while it runs replace one another.
export function newest(job) {
  let waiting = null;
  let running = false;
  return async (...values) => {
    waiting = values;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await job(...next);
      }
    } finally {
      running = false;
    }
  };
}
