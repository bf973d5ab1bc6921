// The spec and its undo history, which the browser keeps over a reload. A spec is {name, syntax, text}.

const MOST_STEPS = 200;
const MOST_TABS = 12;
const MOST_KEPT = 1_500_000; // characters; a browser gives a site about 5 MB
const SAVE_DELAY = 200; // ms

// Several copies of the static site may share one host.
const key = (name) => `netspec ${name} ${location.pathname}`;

// A browser may refuse to store anything, and the page must work then too.
export function recall(name, storage = "localStorage") {
  try {
    return JSON.parse(window[storage].getItem(key(name)));
  } catch {
    return null;
  }
}

export function remember(name, value, storage = "localStorage") {
  try {
    window[storage].setItem(key(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export class Work {
  constructor(onUnsaved) {
    // Each tab has its own work. A new tab starts from the one that was changed last.
    const { steps = [], at = -1 } = recall("work", "sessionStorage") ?? recall("work") ?? {};
    const tab = Math.random(); // a duplicated tab inherits the storage of its parent, so this is not kept
    Object.assign(this, { tab, steps, at, onUnsaved, run: null, timer: null });
    addEventListener("pagehide", () => this.timer && this.save());
  }

  get otherTabs() {
    return (recall("tabs") ?? []).filter(({ tab, spec }) => tab !== this.tab && spec.text !== this.spec.text);
  }

  get spec() {
    return this.steps[this.at];
  }

  // Changes of one `run`, such as a drag, are undone together.
  change(part, run = null) {
    const spec = { ...this.spec, ...part };
    if (this.spec && ["name", "syntax", "text"].every((field) => spec[field] === this.spec[field])) return;
    const joins = run !== null && run === this.run;
    this.steps = [...this.steps.slice(0, joins ? this.at : this.at + 1), spec].slice(-MOST_STEPS);
    this.at = this.steps.length - 1;
    this.run = run;
    this.saveSoon();
  }

  canGo(distance) {
    return this.at + distance in this.steps;
  }

  go(distance) {
    if (!this.canGo(distance)) return;
    this.at += distance;
    this.run = null;
    this.saveSoon();
  }

  saveSoon() {
    this.timer ??= setTimeout(() => this.save(), SAVE_DELAY);
  }

  save() {
    clearTimeout(this.timer);
    this.timer = null;
    let first = this.at;
    let size = this.spec.text.length;
    while (first > 0 && (size += this.steps[first - 1].text.length) < MOST_KEPT) first -= 1;
    const kept = { steps: this.steps.slice(first, this.at + 1), at: this.at - first };
    remember("work", kept, "sessionStorage");
    // Tabs overwrite one another's "work", so each also leaves its last spec in a list.
    const tabs = [{ tab: this.tab, spec: this.spec }, ...this.otherTabs].slice(0, MOST_TABS);
    while (tabs.length > 1 && JSON.stringify(tabs).length > MOST_KEPT) tabs.pop();
    if (!remember("work", kept) || !remember("tabs", tabs)) this.onUnsaved();
  }
}
