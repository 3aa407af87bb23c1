// What a case opens to: its values, a plot of its errors, and its rerun line.

const table = (headings, rows) => el("table",
  el("tr", headings.map((heading) => el("th", heading))),
  rows.map((row) => el("tr", row.map((cell) => el("td", cell)))));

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
    limit && `dashed: the ${brief(allowed)} allowed`,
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
    el("p", difference.summary),
    el("div.difference",
      values && table(["index", "got", "expected", "diff", "allowed"], values),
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
  return typeof value === "string" ? value : typeof value === "number" && !Number.isInteger(value) ? brief(value) : JSON.stringify(value);
}

function facts(one, detail) {
  const timing = (own) => own
    && `median ${duration(own.median_us)}, min ${duration(own.min_us)}, p90 ${duration(own.p90_us)}, over ${counted(own.runs, "run")}`;
  const onCpu = detail.delegation?.cpu_ops?.join(", ");
  return definitions([
    ["result", `${one.outcome}, ${spaced(one.verdict)}`],
    ["baseline", detail.change],
    ["known bug", detail.bug],
    ["stopped in", detail.phase],
    ["signal", detail.signal],
    ["delegation", one.extent && one.extent + (onCpu ? `; on the CPU: ${onCpu}` : "")],
    ["invoke", timing(detail.timing)],
    ["invoke, baseline side", timing(detail.baseline_timing)],
    ["tested", results.columns[one.column].description],
  ].filter(([, text]) => text));
}

function rerunView(line) {
  const text = el("pre", line);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(text.textContent).then(() => { target.textContent = "Copied"; }, () => {});
  };
  return el("div.rerun", text, el("button.copy", { onclick: copy }, "Copy"));
}

function detailView(one) {
  const detail = one.detail ?? {};
  const titled = (title, content) => el("div", el("h3", title), content);
  return el("div.detail",
    detail.differences?.map(differenceView),
    detail.message && el("pre", detail.message),
    detail.localized && titled(`Where the sides part: ${detail.localized.op ?? "in no single op"}`, el("div.scroll", anyValue(detail.localized))),
    detail.output && titled("Last output", el("pre", detail.output)),
    detail.attempts?.map((attempt, number) => titled(`Attempt ${number + 1}: ${attempt.outcome}`, el("pre", attempt.message))),
    facts(one, detail),
    detail.rerun && rerunView(detail.rerun));
}
