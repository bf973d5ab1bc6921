// Python, behind `netspec play`. The static site has another file in the place of this one.

export async function connect() {
  const page = crypto.randomUUID();
  const post = (path, body) => fetch(path, { method: "POST", headers: { "X-Page": page }, body, keepalive: !body });
  const cancel = () => post("cancel").catch(() => {});
  addEventListener("pagehide", cancel); // or a reload would wait for the compile that it left

  async function ask(request) {
    const response = await post("ask", JSON.stringify(request)).catch(() => {
      throw new Error("The server has stopped. Run netspec play again; your work is kept.");
    });
    if (!response.ok) throw new Error(await response.text());
    const reply = await response.json();
    if (reply.cancelled) throw Object.assign(new Error("Cancelled."), { name: "Cancelled" });
    return reply;
  }

  return { ask, cancel };
}
