// What comes in and goes out: examples, files, downloads and links.

import { byId, fill, html, toast } from "./dom.js";
import { fromBase64, linkTo, linked } from "./link.js";
import { recall, remember } from "./work.js";

const reporting = (job) => (...values) => job(...values).catch((error) => toast(error.message));

function dialog(id) {
  const element = byId(id);
  byId(`${id}-open`).onclick = () => element.showModal();
  element.onclick = ({ target }) => (target === element || target.matches(".close")) && element.close();
  return element;
}

function whenChosen(id, take) {
  const input = byId(`${id}-file`);
  byId(id).onclick = () => input.click();
  input.onchange = () => {
    take([...input.files]);
    input.value = ""; // so that the same file can be chosen again
  };
}

function save(name, blob) {
  const link = html("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function setUpTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = recall("theme") ?? "";
  byId("theme").onclick = () => {
    const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
    remember("theme", dataset.theme);
  };
}

// `app` has python, work, open(spec), refresh() and mark(file's key and name). `facts` is Python's answer to "start".
export async function setUpMenus(app, facts) {
  const { python, work } = app;
  const gallery = dialog("gallery");
  const example = ({ name, syntax, text, about }) => {
    const onclick = () => {
      gallery.close();
      app.open({ name, syntax, text });
    };
    return html("button", { onclick }, html("b", {}, name), html("span", {}, about));
  };
  fill(byId("examples"), [facts.opened, ...facts.gallery].filter(Boolean).map(example));
  byId("gallery-open").addEventListener("click", () => {
    const own = work.otherTabs.map(({ spec }) => spec).filter(({ text }) => facts.gallery.every((each) => each.text !== text));
    byId("earlier-title").hidden = !own.length;
    fill(byId("earlier"), own.map((spec) => example({ ...spec, about: `…${spec.text.trim().slice(-80)}` })));
  });

  dialog("downloads");
  async function download(choice) {
    const remarks = byId("remarks");
    remarks.textContent = "Writing…";
    try {
      const file = await python.ask({ ask: "download", ...work.spec, choice });
      save(file.name, fromBase64(file.data));
      remarks.textContent = [`Saved ${file.name}.`, ...file.remarks].join("\n");
    } catch (error) {
      remarks.textContent = `Not written: ${error.message}`;
    }
  }
  const saveSpec = () => save(`${work.spec.name.split(".")[0]}.${work.spec.syntax}`, new Blob([work.spec.text]));
  fill(
    byId("formats"),
    html("button", { onclick: saveSpec }, "this spec"),
    facts.downloads.map((choice) => html("button", { onclick: () => download(choice) }, choice)),
  );

  function send(file, keep) {
    if (file.size > facts.bytes) throw new Error(`${file.name} is larger than ${facts.bytes / 1e6} MB. Name it instead: netspec play FILE`);
    return python.drop(file, work.spec, keep);
  }
  const take = reporting(async (files) => {
    const replies = [];
    for (const file of files) replies.push(await send(file));
    const chosen = replies.find((reply) => reply.is_spec) ?? replies.at(-1); // a spec may come with its data
    if (chosen?.spec) app.open(chosen.spec);
    else app.refresh();
  });
  whenChosen("open", take);
  whenChosen("mark", reporting(async ([file]) => app.mark((await send(file, false)).key, file.name)));
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });

  byId("share").onclick = async () => {
    const link = await linkTo(work.spec);
    try {
      await navigator.clipboard.writeText(link);
      toast("The link is copied. It holds the spec's text, but no dropped file.");
    } catch {
      prompt("Copy this link:", link); // only a secure page may use the clipboard
    }
  };
  const follow = reporting(async () => {
    const spec = await linked(facts.characters);
    if (spec) app.open(spec);
  });
  addEventListener("hashchange", follow);
  await follow();
}
