// Compiles the Python files under a folder, with the Python that the browser will run.
// Usage: node site_compile.mjs PYODIDE_FOLDER FOLDER
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const python = await loadPyodide({ indexURL: runtime, env: { XDG_CACHE_HOME: "/site/netspec/cache" } });
python.FS.mkdir("/site");
python.FS.mount(python.FS.filesystems.NODEFS, { root: folder }, "/site");
python.runPython(`
import py_compile, sys
from pathlib import Path

if Path("/site/netspec").is_dir():  # building the parser's tables would take the browser a second at each visit
    sys.path.append("/site/netspec")
    from netspec.read.language.grammar import load_parser
    load_parser(None)

for part in Path("/site").iterdir():
    for path in list(part.rglob("*.py")):
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH  # it records no time, so the output is repeatable
        py_compile.compile(path, f"{path}c", str(path.relative_to(part)), doraise=True, invalidation_mode=mode)
        path.unlink()
`);
