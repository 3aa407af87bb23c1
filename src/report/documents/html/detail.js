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

/** The op that `diff` or `runner MODEL` has found. */
function localizedView({ op, index, version, options = {}, inputs = [], outputs = [], ops = [], alone, model_ops: modelOps, growth = [] }) {
  const tensors = (list) => list.map(({ name, type, shape }) => `${name} (${type} ${shape.join("\u00d7") || "scalar"})`).join(", ");
  const settings = Object.entries(options).map(([name, value]) => `${name}=${value}`).join(", ");
  const sentences = op === undefined ? ["Only the whole model fails. No single op does, and no range of them."] : [
    index === undefined ? `The error starts at ${op}.` : `The error starts at op ${index} of ${grouped(modelOps)}, which is ${op} version ${version}.`,
    alone ? "That op also fails when it runs alone, on the inputs that it has in the model."
      : ops.length > 0 && `No op fails alone. It takes these together: ${ops.join(", ")}.`,
    inputs.length > 0 && `It reads ${tensors(inputs)}.`,
    outputs.length > 0 && `It writes ${tensors(outputs)}.`,
    settings && `Its options are ${settings}.`,
  ];
  const state = (row) => (row.non_finite ? "differ in NaN or infinities" : row.differs ? "differ" : "agree");
  const rows = growth.map((row) => [`${row.index} ${row.op}`, state(row), row.max_error === undefined ? "" : brief(row.max_error)]);
  return [
    sentences.filter(Boolean).map((sentence) => el("p", sentence)),
    rows.length > 0 && el("div.scroll", { tabIndex: 0 }, table(["after op", "the sides", "largest error"], rows)),
  ];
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
    ["cause", one.cause ? [`${one.cause.severity}: ${one.cause.subject}`, one.cause.condition].filter(Boolean).join("; ") : detail.needs],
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
    detail.localized && titled("Where the sides part", localizedView(detail.localized)),
    detail.delegation?.notes && titled("While the delegate was applied", el("pre", detail.delegation.notes)),
    detail.output && titled("Last output", el("pre", detail.output)),
    detail.attempts?.map((attempt, number) => titled(`Attempt ${number + 1}: ${attempt.outcome}`, el("pre", attempt.message))),
    facts(one, detail),
    detail.rerun && rerunView(detail.rerun));
}
