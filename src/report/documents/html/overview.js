// The first screen: what broke, and where.

const FINDINGS_SHOWN = 7;
const MATRIX_ROWS = 18;
const failures = cases.filter((one) => one.red);

function drawHeadline() {
  const distinct = (field) => new Set(failures.map((one) => one[field])).size;
  const ran = counted(cases.length, "result");
  const [colour, calm] = {
    PASSED: ["green", `No failure in ${ran}`],
    FAILED: ["red", `No case failed in ${ran}, but the run did`],
    INCOMPLETE: ["amber", `No failure in ${ran}, but the run is not whole`],
  }[results.status];
  const place = distinct("column") === 1 ? `, on ${label(failures[0].column)}` : "";
  const title = failures.length === 0 ? calm
    : `${counted(failures.length, "failure")} in ${distinct("suite")} of ${counted(suites.length, "op")}${place}`;
  const total = ([verdict, count]) => {
    const own = cases.filter((one) => one.verdict === verdict);
    const onclick = () => showCases({ state: `verdict:${verdict}` });
    return el(`button.tag.${tone(own.find((one) => one.red) ?? own[0])}`, { onclick }, `${grouped(count)} ${spaced(verdict)}`);
  };
  byId("headline").replaceChildren(el(`span.tag.${colour}`, results.status), el("h1", title), el("div", { id: "totals" },
    [...tally(cases, (one) => one.verdict)].map(total),
    results.missing > 0 && el("span.tag.amber", `${grouped(results.missing)} not run`)));
  for (const problem of results.problems) byId("problems").append(el("p", problem));
}

const finding = (colour, count, selection, ...lines) => el(`button.finding.${colour}`,
  { onclick: () => showCases(selection) },
  el("strong", grouped(count)),
  el("span", lines));

function groupFinding({ suite, kind, columns, rows, lead, shared, remark }) {
  const everywhere = columns.length === results.columns.length;
  const place = !everywhere ? ` on ${someOf(columns.map(label), 3)}` : columns.length > 1 ? " everywhere" : "";
  const [count, first] = [rows.length / columns.length, cases[rows[0]]];
  const message = first.outcome !== "mismatch" && first.detail?.message?.split("\n")[0];
  return finding("red", count, { rows, title: `${suite}: ${spaced(kind)}` },
    el("span", el("b", suite), ` ${spaced(kind)}`, el("small.muted", place)),
    count === 1 ? el("span.clipped", el("code", first.name)) : el("span", lead,
      shared.map((parameter, number) => [number ? " and " : " ", el("mark", parameter)]),
      remark && el("small.muted", ` \u2013 ${remark}`)),
    message && el("span.muted.clipped", el("small", message)));
}

function drawGroups() {
  const [section, { groups }] = [byId("groups"), results];
  const draw = (some) => some.forEach((group) => section.append(groupFinding(group)));
  const rest = groups.slice(FINDINGS_SHOWN);
  const onclick = ({ target }) => {
    target.remove();
    draw(rest);
  };
  section.hidden = groups.length === 0;
  draw(groups.slice(0, FINDINGS_SHOWN));
  if (rest.length > 0) section.append(el("button.link", { onclick }, `Show ${counted(rest.length, "more group")}`));
}

function drawChanges() {
  const [section, changes] = [byId("changes"), Object.entries(results.changes)];
  section.hidden = !results.had_baseline && changes.length === 0;
  if (changes.length === 0) section.append(el("p", "Nothing changed."));
  for (const [kind, rows] of changes.sort((a, b) => b[1].length - a[1].length)) {
    const ops = [...tally(rows, (row) => cases[row].suite)].sort((a, b) => b[1] - a[1]);
    const colour = kind === "fixed" ? "green" : rows.some((row) => cases[row].red) ? "red" : "amber";
    section.append(finding(colour, rows.length, { rows, title: kind },
      el("span", el("b", kind), el("small.muted", ` in ${someOf(ops.map(([suite, count]) => `${suite} (${count})`), 5)}`))));
  }
}

function drawTested() {
  const extents = results.columns.map(() => ({ full: 0, partial: 0, none: 0 }));
  for (const one of cases) if (one.extent) extents[one.column][one.extent] += 1;
  const delegated = ({ full, partial, none }) => (full + partial + none === 0 ? ""
    : `; on the delegate: ${grouped(full)} fully, ${grouped(partial)} partly, ${grouped(none)} not at all`);
  const blind = results.could_not_fail > 0
    ? [`${counted(results.could_not_fail, "case")} could not have failed: a known bug accepts a wrong answer and a right one.`] : [];
  byId("tested").append(
    definitions(results.columns.map((column, number) => [column.label, column.description + delegated(extents[number])])),
    ...[...blind, ...results.notes].map((note) => el("p", note)));
}

/** For each suite, worst first: its counts by tone in each column. */
function matrixRows() {
  const rows = new Map(suites.map((suite, number) => [suite, { suite, number, red: 0, amber: 0, cells: [] }]));
  for (const one of cases) {
    const row = rows.get(one.suite);
    const cell = (row.cells[one.column] ??= { all: 0, red: 0, amber: 0, grey: 0, green: 0 });
    cell.all += 1;
    cell[tone(one)] += 1;
    if (tone(one) !== "green") row[one.red ? "red" : "amber"] += 1;
  }
  return [...rows.values()].sort((a, b) => b.red - a.red || b.amber - a.amber);
}

function matrixCell(row, column) {
  const cell = row.cells[column];
  if (!cell) return el("td", { title: "no results" }, "\u2013");
  const colour = ["red", "amber", "grey", "green"].find((own) => cell[own] > 0);
  const mark = { red: "\u2715", amber: "!", grey: "\u25cb", green: "\u2713" }[colour];
  const title = `${cell.red} failing, ${cell.amber} known bugs or flaky, ${cell.grey} skipped, ${cell.green} ok`;
  const text = colour === "green" ? grouped(cell.all) : `${grouped(cell[colour])} / ${grouped(cell.all)}`;
  const onclick = () => showCases({ suite: row.number, column });
  return el("td", el(`button.${colour}`, { title, onclick }, `${mark} ${text}`));
}

function drawMatrix() {
  const rows = matrixRows();
  const body = el("tbody");
  const draw = (some) => some.forEach((row) => body.append(el("tr",
    el("th.clipped", { scope: "row", title: printable(row.suite) }, row.suite),
    results.columns.map((_, column) => matrixCell(row, column)))));
  const rest = rows.slice(MATRIX_ROWS);
  const onclick = ({ target }) => {
    target.remove();
    draw(rest);
  };
  const failing = rest.filter((row) => row.red > 0).length;
  const headings = results.columns.map((column) => el("th", { scope: "col", title: printable(column.description) }, column.label));
  draw(rows.slice(0, MATRIX_ROWS));
  byId("matrix").append(el("div",
    el("div.scroll", el("table", el("thead", el("tr", el("th"), headings)), body)),
    rest.length > 0 && el("button.link", { onclick }, `Show ${counted(rest.length, "more op")}, ${failing || "none"} failing`),
    el("p.muted", "\u2715 failing \u2003 ! known bug or flaky \u2003 \u25cb skipped \u2003 \u2713 all ok")));
}

drawHeadline();
drawChanges();
drawGroups();
drawTested();
drawMatrix();
