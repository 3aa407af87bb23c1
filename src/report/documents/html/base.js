// The data, and the one way in which it reaches the page: as text nodes. The scripts share one scope.

const byId = (id) => document.getElementById(id);

/** Large results are one string: their JSON, gzipped, in base 64. */
async function readResults() {
  const content = JSON.parse(byId("results").textContent);
  if (typeof content !== "string") return content;
  const text = atob(content);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const results = await readResults();
const cases = results.cases.map(([suite, name, column, outcome, verdict, red, micros, standing, extent, onCpu, line, share, detail], number) => (
  { number, suite, name, column, outcome, verdict, red, micros, standing, extent, onCpu, line, share, detail }
));
const sheet = results.sheet.map((line, number) => ({ number, ...line }));
for (const cause of results.causes) for (const row of cause.rows) cases[row].cause = cause;
const suites = [...new Set(cases.map((one) => one.suite))].sort();

/** The sets of cases that a click narrows the list to, by the key that the address holds. */
const selections = new Map();
function selectRows(key, title, rows) {
  const members = new Set(rows);
  selections.set(key, { title, has: (one) => members.has(one.number) });
  return { only: key };
}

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
const fourDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;
/** A size of error. */
const brief = (number) => (number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e6) ? fourDigits(number)
  : Number(number.toPrecision(4)).toExponential().replace("e+", "e"));
/** A share of an allowed error, in the words that the sheet uses. */
function percent(share) {
  if (share >= 100) return "over 10,000%";
  if (share > 0 && share < 0.01) return "under 1%";
  return `${grouped(Math[share > 1 ? "ceil" : "round"](100 * share))}%`;
}
/** Groups the digits of the counts in one of the runner's own sentences. */
const withGroupedCounts = (text) => text.replace(/(?<=^|\s)\d{4,}(?=\s|$)/g, (digits) => grouped(digits));
const lineTitle = (line) => `${line.op} ${line.types}`.trim();
const spaced = (word) => word.replaceAll("_", " ");
const label = (column) => results.columns[column].label;
const someOf = (words, most) => words.slice(0, most).join(", ") + (words.length > most ? ` and ${words.length - most} more` : "");
const definitions = (pairs) => el("dl", pairs.map(([term, text]) => [el("dt", term), el("dd", text)]));

function duration(micros) {
  const [size, unit] = micros >= 1e6 ? [1e6, "s"] : micros >= 1e3 ? [1e3, "ms"] : [1, "\u00b5s"];
  return `${Number((micros / size).toPrecision(3))} ${unit}`;
}

const tone = (one) => (one.red ? "red" : { ok: "green", skipped: "grey" }[one.verdict] ?? "amber");
/** A pass is green only if it was a test: not where the CPU stood in for the delegate, nor where any answer would do. */
function testedTone(one) {
  if (tone(one) !== "green") return tone(one);
  return one.standing === "declined" ? "grey" : one.detail?.could_not_fail ? "amber" : "green";
}

function tally(items, key) {
  const counts = new Map();
  for (const item of items) counts.set(key(item), (counts.get(key(item)) ?? 0) + 1);
  return counts;
}

/** Draws the first `most` items into `parent`. Returns a button for the rest, if there are any. */
function showSome(parent, items, most, draw, words) {
  const rest = items.slice(most);
  parent.append(...items.slice(0, most).map(draw));
  const onclick = ({ target }) => {
    const added = rest.map(draw);
    added.forEach((node) => parent.append(node));
    // The button goes away, so the keyboard carries on from the first new item.
    (added[0].querySelector("button") ?? added[0]).focus();
    target.remove();
  };
  return rest.length > 0 ? [el("button.link", { onclick }, words(rest))] : [];
}
