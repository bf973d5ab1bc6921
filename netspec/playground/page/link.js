// A link holds the spec after its #, which a browser sends to no server.

const START = "#spec=";

export function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export const fromBase64 = (text) => new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);

export async function linkTo({ name, syntax, text }) {
  const packed = new Blob([JSON.stringify({ name, syntax, text })]).stream().pipeThrough(new CompressionStream("deflate"));
  const code = await toBase64(await new Response(packed).blob());
  return location.origin + location.pathname + START + code.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// The spec in this page's address, or null. It is unpacked only up to a limit.
export async function linked(mostCharacters) {
  if (!location.hash.startsWith(START)) return null;
  const code = location.hash.slice(START.length).replaceAll("-", "+").replaceAll("_", "/");
  history.replaceState(null, "", location.pathname); // or a reload would undo what is typed from now on
  try {
    const stream = fromBase64(code).stream().pipeThrough(new DecompressionStream("deflate"));
    const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
    let json = "";
    for (let piece = await reader.read(); !piece.done && json.length <= 2 * mostCharacters; piece = await reader.read()) {
      json += piece.value;
    }
    const { name, syntax, text } = JSON.parse(json);
    return { name: name.slice(0, 100).toString(), syntax: syntax === "yaml" ? "yaml" : "ns", text: text.replace(/\r\n?/g, "\n") };
  } catch {
    throw new Error("This link holds no spec that can be read. It may have been cut short, or be too large.");
  }
}
