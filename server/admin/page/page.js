// Logs in, and asks for the status each second.
import { openConsole } from "./console.js";
import { byId } from "./dom.js";
import { show, showSilence } from "./status.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @param {boolean} inside */
function admit(inside) {
  main.hidden = byId("logout").hidden = !inside;
  if (!inside && byId("login").hidden) {
    byId("login").hidden = false;
    for (const id of ["verdict", "about", "problems", "sources", "queries", "answer"]) byId(id).replaceChildren();
    document.title = "Pilaster";
    byId("password").focus();
  }
  byId("login").hidden = inside;
}

async function poll() {
  try {
    const response = await fetch("api/status", { signal: AbortSignal.timeout(10_000) });
    admit(response.status !== 401);
    if (response.ok) show(await response.json());
    else if (response.status !== 401) showSilence(await response.text());
  } catch (error) {
    showSilence(error);
  }
}

byId("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const response = await fetch("api/login", { method: "POST", body: JSON.stringify({ password: byId("password").value }) });
    byId("refusal").textContent = await response.text();
  } catch (error) {
    byId("refusal").textContent = String(error);
  }
  byId("password").value = "";
  await poll();
});
byId("logout").addEventListener("click", () => fetch("api/logout", { method: "POST" }).then(poll));
openConsole();
for (await poll(); ; ) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  if (!document.hidden && !main.hidden) await poll();
}
