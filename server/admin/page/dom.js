// Building blocks. Whatever comes from the server goes into the page as text, never as markup.

/** @typedef {Node | string} Child */

/** @param {string} tag @param {string} classes @param {...Child} children */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {string[]} headings @param {boolean[]} numeric @param {Child[][]} rows */
export function table(headings, numeric, rows) {
  /** @param {string} tag @param {Child[]} cells */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell, i) => element(tag, numeric[i] ? "number" : "", cell)));
  return element("div", "scroll", element("table", "", element("thead", "", row("th", headings)), element("tbody", "", ...rows.map((r) => row("td", r)))));
}

/** @param {number} share */
export function progress(share) {
  return Object.assign(document.createElement("progress"), { value: share });
}

/** @param {string} tone @param {string} what @param {...Child} rest */
export function problem(tone, what, ...rest) {
  return element("section", `card problem ${tone}`, element("h2", "", what), ...rest);
}

/** @param {string} label @param {string} text */
export function labelled(label, text) {
  return element("p", "", element("strong", "", `${label}: `), text);
}

/** Draws values from zero up, the newest at the right. A null leaves a gap. @param {(number | null)[]} values @param {string} label */
export function chart(values, label) {
  const top = Math.max(...values.map((v) => v ?? 0)) || 1;
  const width = Math.max(values.length - 1, 59);
  let line = "";
  let area = "";
  values.forEach((value, i) => {
    if (value === null) return;
    const x = width - (values.length - 1 - i);
    const point = `${x} ${(100 - (96 * value) / top).toFixed(1)}`;
    const begins = (values[i - 1] ?? null) === null;
    line += begins ? `M${point}h0` : `L${point}`;
    area += `${begins ? `M${x} 100` : ""}L${point}${(values[i + 1] ?? null) === null ? "V100z" : ""}`;
  });
  /** @param {string} tag @param {Record<string, string>} attributes */
  const shape = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const svg = shape("svg", { viewBox: `0 0 ${width} 101`, preserveAspectRatio: "none", role: "img", "aria-label": label });
  svg.append(shape("path", { class: "area", d: area }), shape("path", { class: "line", d: line }));
  return svg;
}

/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString("en-US");

/** @param {number} n */
export function bytes(n) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  const value = n / 1024 ** unit;
  return `${value.toFixed(unit && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

/** @param {number} s */
export function duration(s) {
  if (s < 1) return `${(s * 1000).toFixed(s < 0.01 ? 1 : 0)} ms`;
  if (s < 120) return `${s.toFixed(s < 10 ? 1 : 0)} s`;
  return s < 7200 ? `${(s / 60).toFixed(0)} min` : `${(s / 3600).toFixed(1)} h`;
}
