// The list of cases, with its search and filters. Only the rows on show are in the document.

const PAGE_ROWS = 50;
const MOST_RESTORED_ROWS = 2000;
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
  ["Failures first", (one) => ["green", "grey", "amber", "red"].indexOf(testedTone(one))],
  ["In the run's order", () => 0],
  ["Least accurate first", (one) => one.share ?? -1],
  ["Slowest first", (one) => (hasTimings ? invokeTime(one) ?? 0 : one.micros)],
]);
if (cases.some(slowdown)) orders.set("Slowest against the reference side", (one) => slowdown(one) || 0);
const sorted = new Map();

/** One of `selections`, while the list is narrowed to it. */
let picked = null;
/** The case that was opened last. */
let opened = null;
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
  const { severity, subject, condition } = one.cause ?? {};
  const cause = [severity, subject, condition, one.detail?.needs].join(" ");
  const result = `${one.outcome} ${one.verdict} ${spaced(one.verdict)} ${resultWord(one)}`;
  return `${one.suite} ${one.name} ${sheet[one.line].op} ${result} ${label(one.column)} ${more} ${cause}`.toLowerCase();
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

function resultWord(one) {
  if (one.verdict === "unexpected_pass") return "fixed";
  if (one.red && one.outcome !== "pass") return one.outcome;
  return testedTone(one) === "grey" && one.standing === "declined" ? "declined" : spaced(one.verdict);
}

function caseRow(one) {
  const ratio = slowdown(one) ? ` (${slowdown(one).toFixed(2)}\u00d7)` : "";
  const blamed = one.detail?.localized?.op;
  const row = el("details", { open: one === opened }, el("summary",
    el(`span.tag.${testedTone(one)}`, resultWord(one)),
    el("code", !one.name.startsWith(one.suite) && el("span.muted", `${one.suite} / `), one.name, blamed && [" ", el("mark", `at ${blamed}`)]),
    el("span.muted", results.columns.length > 1 && label(one.column)),
    el("span.muted", invokeTime(one) ? `invoke ${duration(invokeTime(one))}${ratio}` : duration(one.micros))));
  row.addEventListener("toggle", () => row.append(detailView(one)), { once: true });
  row.firstChild.onclick = () => {
    opened = row.open ? null : one;
    storeView(false);
  };
  return row;
}

/** Returns the first row that it has added. */
function showMore(rows) {
  const list = byId("list");
  const added = matches.slice(list.children.length, list.children.length + rows).map(caseRow);
  list.append(...added);
  byId("more").hidden = list.children.length === matches.length;
  return added[0];
}

function refresh() {
  const [search, state, suite, column] = FILTERS.map((id) => byId(id).value);
  const tests = [
    picked?.has,
    state && states.get(state)[1],
    suite && ((one) => one.suite === suite),
    column && ((one) => one.column === Number(column)),
    ...search.toLowerCase().split(/\s+/).filter(Boolean).map(termTest),
  ].filter(Boolean);
  matches = inOrder(byId("order").value).filter((one) => tests.every((test) => test(one)));
  byId("count").textContent = `${grouped(matches.length)} of ${counted(cases.length, "result")}`;
  byId("only").hidden = !picked;
  byId("only").textContent = picked ? `Only ${printable(picked.title)} \u2715` : "";
  byId("clear").hidden = tests.length === 0;
  byId("list").replaceChildren();
  const position = matches.indexOf(opened);
  // A link may name a case that is too far down to draw all those before it.
  if (position >= MOST_RESTORED_ROWS) matches.unshift(...matches.splice(position, 1));
  showMore(position < MOST_RESTORED_ROWS ? Math.max(PAGE_ROWS, position + 1) : PAGE_ROWS);
}

function offer(id, choices) {
  for (const [value, text] of choices) byId(id).append(el("option", { value }, text));
}

offer("state", [["", "Any result"], ...[...states].map(([key, [text]]) => [key, text])]);
offer("suite", [["", "Any suite"], ...suites.map((suite) => [suite, suite])]);
offer("column", [["", "Anywhere"], ...results.columns.map((column, number) => [number, column.label])]);
offer("order", [...orders.keys()].map((name) => [name, name]));
byId("column").hidden = results.columns.length < 2;
byId("more").onclick = () => showMore(4 * PAGE_ROWS).firstChild.focus();
