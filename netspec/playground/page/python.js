// Asking Python. The browser keeps the dropped files, and sends them again when Python has lost them.

import { connect } from "./backend.js";
import { toBase64 } from "./link.js";

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

// Null where the browser stores nothing. The files then last until a reload.
async function openStore() {
  try {
    const request = indexedDB.open(`netspec ${location.pathname}`);
    request.onupgradeneeded = () => request.result.createObjectStore("files", { keyPath: "name" });
    const database = await settled(request);
    return () => database.transaction("files", "readwrite").objectStore("files");
  } catch {
    return null;
  }
}

export async function start(onStatus) {
  const [backend, store] = await Promise.all([connect(onStatus), openStore()]);
  const dropped = new Map((store ? await settled(store().getAll()) : []).map((file) => [file.name, file]));

  async function checked(request) {
    const reply = await backend.ask(request);
    if (reply.details) console.error(reply.details);
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  async function ask(request) {
    const used = [...dropped.values()].filter(({ name }) => request.text?.includes(name.split(/["'\\]/)[0]));
    const whole = { ...request, files: Object.fromEntries(used.map(({ name, key }) => [name, key])) };
    const reply = await checked(whole);
    if (!reply.resend) return reply;
    for (const { name, data } of used) await checked({ ask: "drop", name, data });
    return checked(whole);
  }

  // `spec` is the page's, which may be waiting for this file.
  async function drop(file, spec, keep = true) {
    const data = await toBase64(file);
    const reply = await checked({ ...spec, ask: "drop", name: file.name, data });
    if (keep && !reply.is_spec) {
      dropped.set(file.name, { name: file.name, key: reply.key, data });
      store?.().put(dropped.get(file.name));
    }
    return reply;
  }

  return { ask, drop, cancel: backend.cancel };
}
