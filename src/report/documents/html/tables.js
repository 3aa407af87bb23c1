// Two tables, with the worst rows first: the results of each suite, and the accuracy of each op and type.

const MATRIX_ROWS = 12;
const HEAT_ROWS = 12;
/** The worst comes first. */
const MARKS = { red: "\u2715", amber: "!", grey: "\u25cb", green: "\u2713" };

const columnHeadings = () => el("thead", el("tr", el("th"),
  results.columns.map((column) => el("th", { scope: "col", title: printable(column.description) }, column.label))));
/** On a narrow screen, a row's cells stand below each other, and each needs its column's name. */
const columnCell = (column, ...content) => el("td", results.columns.length > 1 && el("small.narrow", label(column)), content);

/** For each suite: its counts by tone in each column. */
function matrixRows() {
  const rows = new Map(suites.map((suite) => [suite, { suite, red: 0, amber: 0, cells: [] }]));
  for (const one of cases) {
    const row = rows.get(one.suite);
    const cell = (row.cells[one.column] ??= { red: 0, amber: 0, grey: 0, green: 0 });
    const colour = testedTone(one);
    cell[colour] += 1;
    if (colour === "red" || colour === "amber") row[colour] += 1;
  }
  return [...rows.values()].sort((a, b) => b.red - a.red || b.amber - a.amber);
}

function matrixCell(row, column) {
  const cell = row.cells[column];
  if (!cell) return columnCell(column, "not run");
  const colours = Object.keys(MARKS).filter((shade) => cell[shade] > 0);
  const text = colours.map((shade) => `${MARKS[shade]}\u00a0${grouped(cell[shade])}`).join("\u2002");
  const onclick = () => showCases({ suite: row.suite, column });
  return columnCell(column, el(`button.${colours[0]}`, { onclick }, text));
}

function drawMatrix() {
  const body = el("tbody");
  const draw = (row) => el("tr", el("th", { scope: "row" }, row.suite), results.columns.map((_, column) => matrixCell(row, column)));
  const words = (rest) => `Show ${counted(rest.length, "more suite")}, ${grouped(rest.filter((row) => row.red > 0).length)} failing`;
  byId("matrix").append(
    el("div.scroll", el("table", columnHeadings(), body)),
    ...showSome(body, matrixRows(), MATRIX_ROWS, draw, words),
    el("p.muted", "\u2715 failing \u2003 ! known bug or flaky \u2003 \u25cb declined or skipped \u2003 \u2713 ok"));
}

function heatCell(line, column) {
  const { taken, passed, declined, skipped, worst, loosened, failures: traits } = line.cells[column];
  if (taken + declined + skipped === 0) return null;
  const key = `cell-${line.number}-${column}`;
  const place = results.columns.length > 1 ? ` on ${label(column)}` : "";
  selections.set(key, { title: lineTitle(line) + place, has: (one) => one.line === line.number && one.column === column });
  const [colour, figure] = passed < taken ? ["red", `${grouped(taken - passed)} of ${grouped(taken)} failed`]
    : taken === 0 ? ["grey", "not tested"]
      : [loosened.length > 0 ? "amber" : "heat", worst === null ? "passed" : percent(worst)];
  const counts = [[passed === taken ? taken : 0, "taken"], [declined, "declined"], [skipped, "skipped"]].filter(([count]) => count > 0);
  const title = printable([...loosened.map((words) => `loosened by ${words}`), ...traits].join("\n"));
  const partly = el("small", counts.map(([count, word]) => ` \u00b7 ${grouped(count)} ${word}`));
  const caution = loosened.length > 0 && el("small", " \u00b7 loosened");
  const cell = el(`button.${colour}`, { title, onclick: () => showCases({ only: key }) }, el("span", line.types || "any type"), " ", el("b", figure), caution, partly);
  cell.style.setProperty("--share", `${Math.min(100, 100 * (worst ?? 0))}%`);
  return cell;
}

function drawHeatMap() {
  const ops = new Map();
  for (const line of sheet) {
    if (!ops.has(line.op)) ops.set(line.op, { op: line.op, lines: [], failed: 0, worst: -1 });
    const row = ops.get(line.op);
    row.lines.push(line);
    for (const cell of line.cells.filter(({ taken }) => taken > 0)) {
      row.failed += cell.taken - cell.passed;
      row.worst = Math.max(row.worst, cell.worst ?? 0);
    }
  }
  const rows = [...ops.values()].sort((a, b) => b.failed - a.failed || b.worst - a.worst);
  // Every cell is made now, since an address may name one that is not on show.
  const drawn = rows.map(({ op, lines }) => el("tr", el("th", { scope: "row" }, op),
    results.columns.map((_, column) => columnCell(column, el("div", lines.map((line) => heatCell(line, column)))))));
  const body = el("tbody");
  byId("heat").append(
    el("p.muted", "The worst error of each type, as a share of what its cases allow. Darker is nearer to failing. Known bugs count as failures here. A loosened type was allowed more than usual."),
    el("div.scroll", el("table", results.columns.length > 1 && columnHeadings(), body)),
    ...showSome(body, drawn, HEAT_ROWS, (row) => row, (rest) => `Show ${counted(rest.length, "more op")}`));
}

drawMatrix();
drawHeatMap();
