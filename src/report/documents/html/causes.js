// Why cases failed: the new causes, what changed between two runs, and the library's known faults.

const CAUSES_SHOWN = 12;
const SEVERITIES = ["wrong", "crash", "edge", "refusal"];
const isGrave = (severity) => severity === "wrong" || severity === "crash";
const severityTag = (severity) => severity && el(`span.tag.${isGrave(severity) ? "red" : "amber"}`, severity);
const countsBySeverity = (items) => SEVERITIES.map((severity) => `${items.filter((item) => item.severity === severity).length} ${severity}`).join(", ");

/** A heading that shows and hides what `content` makes. */
function disclosure(button, content) {
  const panel = el("div.detail", { hidden: true });
  button.ariaExpanded = false;
  button.onclick = () => {
    if (!panel.firstChild) panel.append(...content().filter(Boolean));
    panel.hidden = !panel.hidden;
    button.ariaExpanded = !panel.hidden;
  };
  return el("div.disclosure", button, panel);
}

function causeFinding({ id, severity, subject, outcome, condition, other_ops: otherOps, lines, rows }) {
  const selection = selectRows(`cause-${id}`, `${subject}: ${outcome}`, rows);
  const columns = [...new Set(rows.map((row) => cases[row].column))];
  const place = () => results.columns.length > 1 && el("small.muted", " on", columns.map((column) => [" ", el("i.place", label(column))]));
  const rerun = lines.find((line) => line.startsWith("rerun: "));
  const content = () => [
    el("pre", lines.filter((line) => line !== rerun).join("\n")),
    otherOps.length > 0 && el("p", `These fail in the same way: ${otherOps.join(", ")}.`),
    rerun && rerunView(rerun.slice("rerun: ".length)),
    el("button.link", { onclick: () => showCases(selection) }, `List its ${counted(rows.length, "case")}`),
  ];
  return () => disclosure(el(`button.finding.${isGrave(severity) ? "red" : "amber"}`,
    el("strong", grouped(rows.length)),
    el("span", el("span", severityTag(severity), " ", el("b", subject), ` ${outcome}`, place()), condition && el("span.muted", condition))), content);
}

function drawCauses() {
  byId("causes").hidden = results.causes.length === 0;
  byId("causes").append(el("p.muted", countsBySeverity(results.causes)));
  drawFindings("causes", results.causes.map(causeFinding), "cause", CAUSES_SHOWN);
}

function drawUpgrade() {
  if (!results.upgrade?.length) return;
  byId("upgrade").hidden = false;
  byId("upgrade").append(el("h2", "What changed"), el("p.muted", "From ", el("i.place", label(0)), " to ", el("i.place", label(1))));
  for (const change of tally(results.upgrade, (found) => found.change).keys()) {
    const alike = results.upgrade.filter((found) => found.change === change);
    byId("upgrade").append(el("h3", `${change} (${grouped(alike.length)})`));
    drawFindings("upgrade", alike.map((found) => {
      const selection = selectRows(`upgrade-${results.upgrade.indexOf(found)}`, `${found.subject}: ${change.toLowerCase()}`, found.rows);
      return () => finding(found.is_good ? "green" : "red", found.rows.length, selection,
        el("span", severityTag(found.severity), " ", el("b", found.subject)), el("span.muted", found.words.replaceAll("`", "")));
    }), "finding");
  }
}

function drawKnownFaults() {
  for (const [column, { faults }] of results.columns.entries()) {
    if (faults.length === 0) continue;
    const fixed = faults.filter((fault) => fault.fixed_in).length;
    const place = results.columns.length > 1 ? `${label(column)}: ` : "";
    const line = ({ id, severity, title, fixed_in: fixedIn }) => el("p", severityTag(severity), " ",
      el("button.link", { onclick: () => showCases({ search: id, column }) }, id), ` ${title.replaceAll("`", "")}`, fixedIn && el("b", ` Fixed in ${fixedIn}.`));
    byId("faults").hidden = false;
    byId("faults").append(disclosure(
      el("button.link", `${place}${counted(faults.length, "known fault")} (${countsBySeverity(faults)}); a newer release has fixed ${fixed}`),
      () => faults.map(line)));
  }
}

drawCauses();
drawUpgrade();
drawKnownFaults();
