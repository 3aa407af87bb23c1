// What a case opens to: its values, a plot of its errors, and its rerun line.

const table = (headings, rows) => el("table",
  el("tr", headings.map((heading) => el("th", heading))),
  rows.map((row) => el("tr", row.map((content, column) => {
    const cell = el("td", content);
    // A narrow screen shows it in place of the row of headings.
    cell.dataset.heading = printable(headings[column]);
    return cell;
  }))));

/** A bar for each stretch of the output. `null` stands for an error that is not finite. */
function errorPlot({ profile, worst = [], in_steps: inSteps }) {
  const unit = inSteps ? " steps" : "";
  // A relative tolerance differs from value to value, so only that of steps can be drawn as a line.
  const allowed = inSteps ? worst[0]?.allowed : undefined;
  const largest = profile.reduce((most, error) => Math.max(most, error ?? 0), 0);
  const percent = (error) => `${(100 * error) / (Math.max(largest, allowed ?? 0) || 1)}%`;
  const bars = profile.map((error) => {
    const kind = error === null ? "endless" : error <= allowed ? "grey" : "red";
    const bar = el(`i.${kind}`, { title: error === null ? "not finite" : brief(error) + unit });
    bar.style.height = error === null ? "100%" : percent(error);
    return bar;
  });
  const limit = allowed !== undefined && el("hr");
  if (limit) limit.style.bottom = percent(allowed);
  const legend = [
    largest > 0 && `largest ${brief(largest)}${unit}`,
    limit && `dashed: the most that is allowed, ${brief(allowed)}${unit}`,
    profile.includes(null) && "hatched: not finite",
  ].filter(Boolean).join("; ");
  return el("figure",
    el("figcaption", "Error along the output, from first value to last"),
    el("div.plot", { role: "img", ariaLabel: legend }, bars, limit),
    legend);
}

function differenceView(difference) {
  const amount = (number) => (number === undefined ? "" : brief(number) + (difference.in_steps ? " steps" : ""));
  const values = difference.worst?.map((wrong) => [wrong.index, wrong.got, wrong.expected, amount(wrong.diff), amount(wrong.allowed)]);
  return el("div",
    el("h3", `${difference.output}, ${difference.tensor}`),
    el("p", withGroupedCounts(difference.summary)),
    el("div.difference",
      values && table(["index", "got", "expected", "error", "error allowed"], values),
      difference.profile && errorPlot(difference)));
}

/** Any JSON, so that whatever `diff --localize` adds is shown. */
function anyValue(value) {
  const isRecord = (item) => item !== null && typeof item === "object" && !Array.isArray(item);
  if (Array.isArray(value) && value.length > 0 && value.every(isRecord)) {
    const keys = [...new Set(value.flatMap(Object.keys))];
    return table(keys.map(spaced), value.map((row) => keys.map((key) => anyValue(row[key] ?? ""))));
  }
  if (isRecord(value)) return definitions(Object.entries(value).map(([key, item]) => [spaced(key), anyValue(item)]));
  return typeof value === "string" ? value : Number.isInteger(value) ? grouped(value) : typeof value === "number" ? brief(value) : JSON.stringify(value);
}

function facts(one, detail) {
  const timing = (times) => times
    && `median ${duration(times.median_us)}, min ${duration(times.min_us)}, p90 ${duration(times.p90_us)}, over ${counted(times.runs, "run")}`;
  const loosened = [...results.columns[one.column].limit_flags, detail.loosened && `known bug ${detail.loosened.bug}`];
  const onCpu = one.onCpu.join(", ");
  return definitions([
    ["result", `${one.outcome}, ${spaced(one.verdict)}`],
    ["worst error", one.share !== null && `${percent(one.share)} of what is allowed`],
    ["loosened by", loosened.filter(Boolean).join("; ")],
    ["cause", detail.needs],
    ["baseline", detail.change],
    ["known bug", detail.bug],
    ["stopped in", detail.phase],
    ["signal", detail.signal],
    ["computed by", { delegate: "the delegate", cpu: "the CPU", both: "the delegate and the CPU" }[detail.computed_by]],
    ["delegation", one.extent && one.extent + (onCpu ? `; on the CPU: ${onCpu}` : "")],
    ["invoke", timing(detail.timing)],
    ["invoke, reference side", timing(detail.baseline_timing)],
    ["tested", results.columns[one.column].description],
  ].filter(([, text]) => text));
}

function rerunView(line) {
  const text = el("pre", line);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(text);
    target.textContent = await navigator.clipboard?.writeText(text.textContent).then(() => "Copied", () => null) ?? "Selected";
    setTimeout(() => { target.textContent = "Copy"; }, 1500);
  };
  return el("div.rerun", text, el("button.copy", { onclick: copy }, "Copy"));
}

function detailView(one) {
  const detail = one.detail ?? {};
  const titled = (title, content) => el("div", el("h3", title), content);
  return el("div.detail",
    detail.model && el("pre", detail.model),
    detail.differences?.map(differenceView),
    detail.message && el("pre", detail.message),
    detail.localized && titled(`Where the sides part: ${detail.localized.op ?? "in no single op"}`, el("div.scroll", { tabIndex: 0 }, anyValue(detail.localized))),
    detail.delegation?.notes && titled("While the delegate was applied", el("pre", detail.delegation.notes)),
    detail.output && titled("Last output", el("pre", detail.output)),
    detail.attempts?.map((attempt, number) => titled(`Attempt ${number + 1}: ${attempt.outcome}`, el("pre", attempt.message))),
    facts(one, detail),
    detail.rerun && rerunView(detail.rerun));
}
