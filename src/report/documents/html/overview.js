// The first screen: the verdict, what was not tested, what broke, and what got worse.

const FINDINGS_SHOWN = 5;
const isFixed = (one) => one.verdict === "unexpected_pass";
const failures = cases.filter((one) => one.red && !isFixed(one));

function title() {
  const distinct = (field) => new Set(failures.map((one) => one[field])).size;
  const [ran, fixed] = [counted(cases.length, "result"), cases.filter(isFixed).length];
  if (failures.length > 0) {
    const place = distinct("column") === 1 && results.columns.length > 1 ? `, on ${label(failures[0].column)}` : "";
    const causes = failures.every((one) => one.cause) ? `${counted(results.causes.length, "cause")} of ` : "";
    return `${causes}${counted(failures.length, "failure")} in ${grouped(distinct("suite"))} of ${counted(suites.length, "suite")}${place}`;
  }
  const idle = results.gaps.find((gaps) => gaps.is_idle);
  if (idle && results.status !== "FAILED") return `A delegate took nothing, so its ${counted(idle.declined, "result")} say nothing of it`;
  return {
    PASSED: `No failure in ${ran}`,
    FAILED: fixed > 0 ? `No failure, but ${counted(fixed, "fixed case")} still listed as failing` : `No case failed in ${ran}, but the run did`,
    INCOMPLETE: `No failure in ${ran}, but the run is not whole`,
  }[results.status];
}

function drawHeadline() {
  const colour = { PASSED: "green", FAILED: "red" }[results.status] ?? "amber";
  const total = (members, state, words) => el(`button.tag.${tone(members.find((one) => one.red) ?? members[0])}`, { onclick: () => showCases({ state }) }, words);
  const byVerdict = [...tally(cases, (one) => one.verdict)].map(([verdict, count]) => (
    total(cases.filter((one) => one.verdict === verdict), `verdict:${verdict}`, `${grouped(count)} ${spaced(verdict)}`)));
  const deaths = [["crash", "crashes"], ["timeout", "timeouts"]].map(([outcome, plural]) => {
    const dead = cases.filter((one) => one.outcome === outcome);
    const words = `${grouped(dead.length)} ${dead.length === 1 ? outcome : plural}`;
    return dead.length > 0 ? total(dead, `outcome:${outcome}`, words) : el("span.tag.grey", words);
  });
  const dates = [...new Set(results.columns.map((column) => column.started?.slice(0, 16).replace("T", " ")).filter(Boolean))].sort();
  const date = dates.length === 0 ? "The results have no date" : `${[...new Set([dates[0], dates.at(-1)])].join(" to ")} UTC`;
  byId("headline").replaceChildren(el(`span.tag.${colour}`, results.status), el("h1", title()), el("time.muted", date),
    el("div", { id: "totals" }, byVerdict, deaths, results.missing > 0 && el("span.tag.amber", `${grouped(results.missing)} not run`)));
  for (const problem of results.problems) byId("problems").append(el("p", problem));
}

function drawGaps() {
  const sum = (field) => grouped(results.gaps.reduce((all, gaps) => all + gaps[field], 0));
  const idle = results.columns.filter((_, column) => results.gaps[column].is_idle).map((column) => ` The delegate took nothing on ${column.label}.`);
  byId("gaps").append(el("b", "Not tested: "),
    el("span", `${sum("skipped")} skipped, ${sum("declined")} declined by the delegate or the runtime, and ${sum("could_not_fail")} `,
      "that could not have failed, since a known bug accepts any answer.", idle));
}

function drawLoosened() {
  for (const [column, loosened] of results.loosened.entries()) {
    const place = results.columns.length > 1 ? ` on ${label(column)}` : "";
    if (loosened.length > 0) byId("loosened").append(el("p", el("b", `Loosened${place}: `), loosened.join("; ")));
  }
}

const finding = (colour, count, selection, ...lines) => el(`button.finding.${colour}`,
  { onclick: () => showCases(selection) },
  el("strong", grouped(count)),
  el("span", lines));

function drawFindings(id, findings, noun, most = FINDINGS_SHOWN) {
  const list = el("div");
  byId(id).append(list, ...showSome(list, findings, most, (draw) => draw(), (rest) => `Show ${counted(rest.length, `more ${noun}`)}`));
}

function groupFinding({ suite, kind, blamed, columns, rows, lead, shared, remark, explanation }, number) {
  const selection = selectRows(`group-${number}`, `${suite}: ${spaced(kind)}`, rows);
  const [each, first] = [rows.length / columns.length, cases[rows[0]]];
  const place = () => results.columns.length > 1 && el("small.muted", columns.length > 1 ? `, ${grouped(each)} on each of` : " on",
    columns.map((column) => [" ", el("i.place", label(column))]));
  return () => finding("red", rows.length, selection,
    el("span", el("b", suite), ` ${spaced(kind)}`, blamed && [" at ", el("mark", blamed)], place()),
    each === 1 ? el("span.clipped", el("code", first.name)) : el("span", withGroupedCounts(lead),
      shared.map((parameter, position) => [position ? " and " : " ", el("mark", parameter)]),
      remark && el("small.muted", ` \u2013 ${withGroupedCounts(remark)}`)),
    explanation && el("span.muted.clipped", el("small", explanation)));
}

function drawGroups() {
  byId("groups").hidden = results.groups.length === 0;
  drawFindings("groups", results.groups.map(groupFinding), "group");
}

function drawChanges() {
  const [section, changes] = [byId("changes"), Object.entries(results.changes)];
  section.hidden = !results.baseline && changes.length === 0;
  section.append(el("h2", results.baseline ? "Against the baseline" : "Against the known bugs"));
  if (results.baseline) {
    if (changes.length === 0) section.append(el("p", results.baseline.if_unchanged));
    for (const caveat of results.baseline.caveats) section.append(el("p", el("b", "Not compared: "), caveat));
  }
  for (const [kind, rows] of changes.sort((a, b) => b[1].length - a[1].length)) {
    const ops = [...tally(rows, (row) => cases[row].suite)].sort((a, b) => b[1] - a[1]);
    const isMended = (row) => cases[row].outcome === "pass" && cases[row].verdict !== "failed";
    const colour = rows.every(isMended) ? "green" : rows.some((row) => cases[row].red) ? "red" : "amber";
    section.append(finding(colour, rows.length, selectRows(`change-${kind}`, kind, rows),
      el("span", el("b", kind), el("small.muted", ` in ${someOf(ops.map(([suite, count]) => `${suite} (${grouped(count)})`), 5)}`))));
  }
}

function drawRegressions() {
  if (!results.comparison) return;
  const [section, { common, regressions }] = [byId("worse"), results.comparison];
  section.hidden = false;
  const scope = common === 0 ? ": they have no case in common, so they cannot be compared."
    : regressions.length === 0 ? `, in the ${counted(common, "case")} that both have: nothing.`
      : `. They have ${counted(common, "case")} in common.`;
  section.append(el("h2", "What got worse"), el("p.muted", "On ", el("i.place", label(1)), " against ", el("i.place", label(0)), scope));
  drawFindings("worse", regressions.map(({ line, loss, kind, rows, worst }, number) => {
    const selection = selectRows(`worse-${number}`, `${lineTitle(sheet[line])}: ${kind}`, rows);
    return () => finding(loss === "verdict" ? "red" : "amber", rows.length, selection,
      el("span", el("b", lineTitle(sheet[line])), ` ${kind}`), worst && el("span.muted", el("small", `at worst ${worst}`)));
  }), "finding");
}

function drawTested() {
  const extents = results.columns.map(() => ({ full: 0, partial: 0, none: 0 }));
  for (const one of cases) if (one.extent) extents[one.column][one.extent] += 1;
  const delegated = ({ full, partial, none }) => (full + partial + none === 0 ? ""
    : `; on the delegate: ${grouped(full)} fully, ${grouped(partial)} partly, ${grouped(none)} not at all`);
  byId("tested").append(
    definitions(results.columns.map((column, number) => [column.label, column.description + delegated(extents[number])])),
    ...results.notes.map((note) => el("p", note)));
}

drawHeadline();
drawGaps();
drawLoosened();
drawChanges();
drawGroups();
drawRegressions();
drawTested();
