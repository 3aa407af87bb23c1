// The data, and the one way in which it reaches the page: as text nodes. The scripts share one scope.
"use strict";

const results = JSON.parse(document.getElementById("results").textContent);
const cases = results.cases.map(([suite, name, column, outcome, verdict, red, micros, extent, detail]) => (
  { suite, name, column, outcome, verdict, red, micros, extent, detail }
));
const suites = [...new Set(cases.map((one) => one.suite))].sort();
const byId = (id) => document.getElementById(id);

/** Spells out control characters, and those that reorder text. */
const printable = (text) => String(text).replace(
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
  (c) => `\\u{${c.charCodeAt(0).toString(16)}}`,
);

/** `el("p.muted", {title}, "text", child, [more])`. Absent children are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(2)) {
    if (child instanceof Node) node.append(child);
    else if (child && typeof child === "object") Object.assign(node, child);
    else if (child || child === 0) node.append(printable(child));
  }
  return node;
}

const grouped = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const brief = (number) => String(Number(number.toPrecision(4)));
const spaced = (word) => word.replaceAll("_", " ");
const label = (column) => results.columns[column].label;
const someOf = (words, most) => words.slice(0, most).join(", ") + (words.length > most ? ` and ${words.length - most} more` : "");
const definitions = (pairs) => el("dl", pairs.map(([term, text]) => [el("dt", term), el("dd", text)]));

function duration(micros) {
  const [size, unit] = micros >= 1e6 ? [1e6, "s"] : micros >= 1e3 ? [1e3, "ms"] : [1, "\u00b5s"];
  return `${Number((micros / size).toPrecision(3))} ${unit}`;
}

const tone = (one) => (one.red ? "red" : { ok: "green", skipped: "grey" }[one.verdict] ?? "amber");

function tally(items, key) {
  const counts = new Map();
  for (const item of items) counts.set(key(item), (counts.get(key(item)) ?? 0) + 1);
  return counts;
}
