// The page's backend on a static host: netspec in a web worker. The site has this file under the name backend.js.

class Backend {
  #onStatus;
  #worker = null;
  #waiting = []; // the first of these is with the worker, once that is ready
  #ready = false;
  #status = "";

  constructor(onStatus) {
    this.#onStatus = onStatus;
    this.#start();
  }

  ask(request) {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ text: JSON.stringify(request), resolve, reject });
      if (!this.#worker) this.#start();
      if (this.#waiting.length === 1) this.#send();
      if (!this.#ready) this.#report(this.#status);
    });
  }

  // Whether a request would have to wait for Python to load, and for nothing else.
  get isLoading() {
    return !this.#ready && this.#waiting.length === 0;
  }

  // Loading is only of interest while it holds something up.
  #report(status) {
    this.#status = status;
    if (this.#waiting.length > 0) this.#onStatus(status);
  }

  cancel() {
    const isBusy = this.#ready && this.#waiting.length > 0;
    this.#rejectAll(Object.assign(new Error("cancelled"), { name: "Cancelled" }));
    if (isBusy) this.#start(); // Python cannot be interrupted, but a worker that is idle or loading can stay
  }

  #start() {
    this.#stop();
    this.#status = "Loading Python…";
    this.#worker = new Worker(new URL("pyodide-worker.js", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }) => this.#receive(data);
    this.#worker.onerror = (event) => this.#receive({ dead: event.message || "its script could not be loaded" });
  }

  #stop() {
    if (this.#worker) {
      this.#worker.onmessage = this.#worker.onerror = null;
      this.#worker.terminate();
    }
    this.#worker = null;
    this.#ready = false;
  }

  #send() {
    if (this.#ready && this.#waiting.length > 0) this.#worker.postMessage(this.#waiting[0].text);
  }

  #receive(message) {
    if ("status" in message) {
      this.#report(message.status);
    } else if ("ready" in message) {
      this.#ready = true;
      this.#report("");
      this.#send();
    } else if ("dead" in message) {
      const error = new Error(`Python ${this.#ready ? "has stopped" : "could not be loaded"}: ${message.dead}`);
      this.#stop(); // the next request starts another
      this.#rejectAll(error);
    } else {
      const { resolve, reject } = this.#waiting.shift();
      this.#send();
      if ("reply" in message) resolve(JSON.parse(message.reply));
      else reject(new Error(message.fault));
    }
  }

  #rejectAll(error) {
    for (const { reject } of this.#waiting.splice(0)) reject(error);
  }
}

// What decides a reply. An empty view or list of files is as good as none, and a spec's name has no effect.
function gist({ ask, text, syntax, edit, view = {}, files = {} }) {
  const chosen = Object.entries({ ...view }).filter(([, value]) => value != null && value !== false);
  return JSON.stringify([ask, text, syntax, edit, chosen, files]);
}

// The requests of a first visit were answered when the site was written. Others wait until Python has loaded.
export async function connect(onStatus) {
  const first = fetch(new URL("first.json", import.meta.url)).then((response) => response.json());
  const backend = new Backend(onStatus);
  const prepared = new Map((await first.catch(() => [])).map(({ request, reply }) => [gist(request), reply]));
  return {
    async ask(request) {
      const reply = backend.isLoading && prepared.get(gist(request));
      return reply ? structuredClone(reply) : backend.ask(request);
    },
    cancel: () => backend.cancel(),
  };
}
