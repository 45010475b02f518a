// The SQL box.
import { byId, duration, element, labelled, problem, table } from "./dom.js";

/**
 * @typedef {{code: string, message: string, detail: string, remedy: string, position: number}} Failure
 * @typedef {{columns: string[] | null, numeric: boolean[] | null, rows: (string | null)[][], truncated: boolean, tag: string,
 *   notices: string[], seconds: number, error: Failure | null}} Answer
 */

/** @param {Failure} error @param {string} sql */
function showFailure(error, sql) {
  const card = problem("bad", `${error.message} (${error.code})`);
  if (error.position) {
    const before = [...sql].slice(0, error.position - 1).join("").split("\n");
    const indent = (before.at(-1) ?? "").replace(/[^\t]/gu, " ");
    card.append(element("pre", "", `${sql.split("\n")[before.length - 1]}\n${indent}^`));
  }
  if (error.detail) card.append(labelled("Detail", error.detail));
  card.append(labelled("Remedy", error.remedy));
  return card;
}

/** @param {Answer} answer @param {string} sql */
function showAnswer(answer, sql) {
  const parts = answer.notices.map((notice) => element("pre", "", notice));
  if (answer.error) return [...parts, showFailure(answer.error, sql)];
  if (answer.tag === "EXPLAIN") {
    parts.push(element("pre", "", answer.rows.map((row) => row[0]).join("\n")));
  } else if (answer.columns) {
    parts.push(table(answer.columns, answer.numeric ?? [], answer.rows.map((row) => row.map((cell) => cell ?? element("span", "quiet", "NULL")))));
  }
  return [...parts, element("p", "quiet", `${answer.truncated ? `Stopped at ${answer.rows.length} rows` : answer.tag} in ${duration(answer.seconds)}`)];
}

/** @param {boolean} running */
function setRunning(running) {
  byId("run").disabled = byId("plan").disabled = running;
  byId("cancel").hidden = !running;
}

/** @param {string} sql */
async function run(sql) {
  const request = new AbortController();
  byId("cancel").onclick = () => request.abort();
  setRunning(true);
  try {
    const response = await fetch("api/query", { method: "POST", body: JSON.stringify({ database: byId("database").value, sql }), signal: request.signal });
    if (!response.ok) throw new Error(await response.text());
    byId("answer").replaceChildren(...showAnswer(await response.json(), sql));
  } catch (error) {
    byId("answer").replaceChildren(element("p", "bad", request.signal.aborted ? "Cancelled" : String(error)));
  }
  setRunning(false);
}

export function openConsole() {
  const box = byId("sql");
  byId("console").addEventListener("submit", (event) => {
    event.preventDefault();
    run((event.submitter?.id === "plan" ? "EXPLAIN ANALYZE " : "") + (box.value.trim() || box.placeholder));
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("run").click();
  });
}
