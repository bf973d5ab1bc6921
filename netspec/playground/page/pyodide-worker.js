// The static site's Python. It posts {status} while it loads, then {ready}, and then a {reply} or a {fault} for each
// request. After {dead} it can answer nothing more.

const FOLDER = new URL("python/", import.meta.url).href;
const LIBRARIES = "/site";
const LATE = ["yaml", "networkx"]; // few visitors need them, so they are fetched at their first import

function checked(response, name) {
  if (!response.ok) throw new Error(`the host answered ${response.status} for python/${name}`);
  return response;
}

async function bytes(name) {
  return checked(await fetch(FOLDER + name), name).arrayBuffer();
}

function die(error) {
  postMessage({ dead: String(error?.message ?? error) });
}

// Pyodide waits for ever if its WebAssembly cannot be had, or if the host gives it the wrong media type.
const { instantiateStreaming } = WebAssembly;
WebAssembly.instantiateStreaming = async (source, imports) => {
  try {
    const response = checked(await source, "pyodide.asm.wasm");
    const headers = { "Content-Type": "application/wasm" };
    return await instantiateStreaming(new Response(response.body, { headers }), imports);
  } catch (error) {
    die(error);
    throw error;
  }
};

// An import cannot wait for a promise, so this request blocks.
function fetchLate(python, name) {
  const request = new XMLHttpRequest();
  request.open("GET", `${FOLDER}${name}.zip`, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`the host answered ${request.status}`);
  python.FS.writeFile(`/tmp/${name}.zip`, new Uint8Array(request.response));
  return `/tmp/${name}.zip`;
}

async function load() {
  const archives = Promise.all(["numpy.zip", "netspec.zip", "opened.zip"].map(bytes));
  archives.catch(die);
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    import(`${FOLDER}pyodide.js`),
    import(`${FOLDER}pyodide.asm.js`),
  ]);
  const env = { PYTHONPATH: LIBRARIES, XDG_CACHE_HOME: `${LIBRARIES}/cache` };
  const python = await loadPyodide({ indexURL: FOLDER, createPyodideModule, env });
  postMessage({ status: "Loading netspec…" });
  for (const archive of await archives) python.unpackArchive(archive, "zip", { extractDir: LIBRARIES });
  python.pyimport("importlib").invalidate_caches(); // the folder was not there when Python started
  return python.pyimport("netspec.playground.browser").start(LIBRARIES, LATE, (name) => fetchLate(python, name));
}

load().then((answer) => {
  onmessage = ({ data }) => {
    try {
      postMessage({ reply: answer(data) });
    } catch (error) {
      if (error.name === "PythonError") postMessage({ fault: error.message });
      else die(error);
    }
  };
  postMessage({ ready: true });
}, die);
