// The list of cases, with its search and filters. Only the rows on show are in the document.

const PAGE_ROWS = 50;
const FILTERS = ["search", "state", "suite", "column"];

const states = new Map([["red", ["failing", (one) => one.red]]]);
for (const [field, prefix] of [["verdict", ""], ["outcome", "outcome: "], ["extent", "delegation: "]]) {
  for (const word of tally(cases, (one) => one[field]).keys()) {
    if (word) states.set(`${field}:${word}`, [prefix + spaced(word), (one) => one[field] === word]);
  }
}

const invokeTime = (one) => one.detail?.timing?.median_us;
const slowdown = (one) => invokeTime(one) / one.detail?.baseline_timing?.median_us;
const hasTimings = cases.some(invokeTime);
/** Each order ranks a case; the highest comes first. */
const orders = new Map([
  ["Failures first", (one) => ["green", "grey", "amber", "red"].indexOf(tone(one))],
  ["In the run's order", () => 0],
  ["Slowest first", (one) => (hasTimings ? invokeTime(one) ?? 0 : one.micros)],
]);
if (cases.some(slowdown)) orders.set("Slowest against the baseline side", (one) => slowdown(one) || 0);
const sorted = new Map();

/** The cases that a finding stands for, while the list is narrowed to it. */
let picked = null;
let matches = [];

function inOrder(name) {
  const rank = orders.get(name);
  if (!sorted.has(name)) {
    sorted.set(name, cases.map((one) => [rank(one), one]).sort((a, b) => b[0] - a[0]).map(([, one]) => one));
  }
  return sorted.get(name);
}

function searchText(one) {
  const { message, bug, change, signal, differences, localized } = one.detail ?? {};
  const summaries = differences?.map((difference) => `${difference.output} ${difference.summary}`);
  const more = one.detail ? [message, bug, change, signal, summaries, localized?.op].join(" ") : "";
  return `${one.suite} ${one.name} ${more}`.toLowerCase();
}

function termTest(term) {
  if (term.length > 1 && term.startsWith("-")) {
    const has = termTest(term.slice(1));
    return (one) => !has(one);
  }
  const gtestName = term.split("runziptests/_")[1];
  if (gtestName) return (one) => one.name.toLowerCase().replace(/\W/g, "_").startsWith(gtestName);
  return (one) => (one.text ??= searchText(one)).includes(term);
}

function caseRow(one) {
  const word = one.red && one.outcome !== "pass" ? one.outcome : spaced(one.verdict);
  const ratio = slowdown(one) ? ` (${slowdown(one).toFixed(2)}\u00d7)` : "";
  const row = el("details", el("summary",
    el(`span.tag.${tone(one)}`, word),
    el("code", !one.name.startsWith(one.suite) && el("span.muted", `${one.suite} / `), one.name),
    el("span.muted", results.columns.length > 1 && label(one.column)),
    el("span.muted", invokeTime(one) ? `invoke ${duration(invokeTime(one))}${ratio}` : duration(one.micros))));
  row.addEventListener("toggle", () => row.append(detailView(one)), { once: true });
  return row;
}

function showMore(rows) {
  const list = byId("list");
  list.append(...matches.slice(list.children.length, list.children.length + rows).map(caseRow));
  byId("more").hidden = list.children.length === matches.length;
}

function refresh() {
  const [search, state, suite, column] = FILTERS.map((id) => byId(id).value);
  const tests = [
    picked && ((one) => picked.cases.has(one)),
    state && states.get(state)[1],
    suite && ((one) => one.suite === suites[suite]),
    column && ((one) => one.column === Number(column)),
    ...search.toLowerCase().split(/\s+/).filter(Boolean).map(termTest),
  ].filter(Boolean);
  matches = inOrder(byId("order").value).filter((one) => tests.every((test) => test(one)));
  const scope = picked ? `, in ${printable(picked.title)}` : "";
  byId("count").textContent = `${grouped(matches.length)} of ${counted(cases.length, "result")}${scope}`;
  byId("clear").hidden = tests.length === 0;
  byId("list").replaceChildren();
  showMore(PAGE_ROWS);
}

/** Sets the filters that are named, clears the others, and goes to the list. */
function showCases({ rows, title, ...filters }) {
  picked = rows && { title, cases: new Set(rows.map((row) => cases[row])) };
  for (const id of FILTERS) byId(id).value = filters[id] ?? "";
  refresh();
  if (matches[0]?.red) byId("list").firstChild.open = true;
  byId("cases").scrollIntoView();
}

function offer(id, choices) {
  for (const [value, text] of choices) byId(id).append(el("option", { value }, text));
}

offer("state", [["", "Any result"], ...[...states].map(([key, [text]]) => [key, text])]);
offer("suite", [["", "Any op"], ...suites.entries()]);
offer("column", [["", "Anywhere"], ...results.columns.map((column, number) => [number, column.label])]);
offer("order", [...orders.keys()].map((name) => [name, name]));
byId("column").hidden = results.columns.length < 2;
byId("filters").oninput = refresh;
byId("clear").onclick = () => showCases({});
byId("more").onclick = () => showMore(4 * PAGE_ROWS);
refresh();
