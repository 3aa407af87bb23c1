"""What the page says."""

import re

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from lab import TESTDATA, Lab, delegated, failing
from playwright.sync_api import expect

HOSTILE = "</script></code><img src=x onerror=alert(1)>]]>`|\\|[a](b)<!--\x1b[2J\u202e"
HOSTILE_SHOWN = HOSTILE.replace("\x1b", "\\u{1b}").replace("\u202e", "\\u{202e}")


def a_real_failure_opens_to_its_values(lab: Lab) -> None:
    zips = [TESTDATA / f"{op}.zip" for op in ("add", "neg", "softmax")]
    lab.run(*zips, "--results=builtin", "--baseline=golden", "--update_baseline")
    lab.run(
        *zips,
        "--results=exact",
        "--baseline=golden",
        "--quantized_steps=0",
        "--benchmark",
    )
    backgrounds = set()
    schemes = ("light", "dark")
    for scheme in schemes:
        with lab.report("builtin", "exact", scheme=scheme) as page:
            expect(page.locator("#headline")).to_contain_text("FAILED")
            expect(page.locator("#changes .finding")).to_contain_text("new failure")
            expect(page.locator("#groups .finding").first).to_be_in_viewport()
            expect(page.locator("#matrix td .red").first).to_be_in_viewport()
            expect(
                page.locator("#matrix tr", has_text="neg").locator(".green")
            ).to_have_count(2)
            backgrounds.add(
                page.evaluate("getComputedStyle(document.body).backgroundColor")
            )
            page.screenshot(path=lab.folder / f"{scheme}.png")

            page.locator(
                "#groups .finding", has_text="fully_quantize=True"
            ).first.click()
            detail = page.locator(".detail")
            expect(detail.locator("th")).to_contain_text(["index", "got", "expected"])
            expect(detail.locator(".plot .red:visible").first).to_be_in_viewport()
            expect(detail.locator(".rerun")).to_contain_text("--quantized_steps=0")
            page.screenshot(path=lab.folder / f"{scheme}-failure.png")

            page.click("#clear")
            page.select_option("#order", "Slowest first")
            expect(page.locator("summary").first).to_contain_text("invoke")
            page.set_viewport_size({"width": 390, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert len(backgrounds) == 2


def hostile_text_stays_text(lab: Lab) -> None:
    text_of = dict.fromkeys
    difference = {
        **text_of(["output", "tensor", "summary"], HOSTILE),
        "worst": [text_of(["index", "got", "expected"], HOSTILE)],
        "profile": [None, 1],
    }
    case = {
        **text_of(
            ["suite", "name", "message", "output", "bug", "change", "rerun"], HOSTILE
        ),
        "outcome": "mismatch",
        "verdict": "failed",
        "differences": [difference],
        "loosened": {"bug": HOSTILE, "atol": 1},
        "localized": {"op": "DIV", HOSTILE: [{HOSTILE: HOSTILE}]},
        "attempts": [{"outcome": "crash", "message": HOSTILE, "duration_us": 1}],
    }
    lab.write_results(
        "hostile", [case], device={"name": HOSTILE}, runtime={"version": HOSTILE}
    )
    with lab.report("hostile") as page:
        page.click("#matrix td button")
        expect(page.locator("summary code")).to_have_text(f"{HOSTILE_SHOWN} at DIV")
        expect(page.locator("#matrix th")).to_have_text(
            ["", HOSTILE_SHOWN, HOSTILE_SHOWN]
        )
        expect(page.locator(".detail")).to_contain_text("DIV")
        expect(page.locator("img, a")).to_have_count(0)
        assert not {"\x1b", "\u202e"} & set(page.inner_text("body"))

    lab.run("report", "hostile", "--markdown=hostile.md")
    markdown = (lab.folder / "hostile.md").read_text()
    page = lab.browser.new_page(offline=True)
    page.set_content(
        github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
    )
    expect(page.locator("td")).to_have_text([HOSTILE_SHOWN, "1 of 1 failed"])
    expect(page.locator("img, a, script")).to_have_count(0)


def an_incomplete_run_is_not_green(lab: Lab) -> None:
    lab.write_results(
        "shard", [{"suite": "add", "name": "a"}], shard={"index": 0, "total": 2}
    )
    lab.write_results("empty", [])
    with lab.report("shard") as page:
        expect(page.locator("#headline > .amber")).to_have_text("INCOMPLETE")
        expect(page.locator("#problems")).to_contain_text("shard 1 of 2 is missing")
    with lab.report("empty") as page:
        expect(page.locator("#count")).to_have_text("0 of 0 results")


def the_heat_map_shows_accuracy_and_lists_a_cells_cases(lab):
    faulty = delegated(lab, "take:EXP,NEG", "fault:wrong", "op:NEG")
    lab.run("conformance", "--ops=EXP,NEG,ABS", "--results=heat", *faulty)
    with lab.report("heat") as page:
        cell = lambda op: page.locator("#heat tr", has_text=op).locator(
            "button", has_text="float32"
        )
        expect(page.locator("#heat th").first).to_have_text("NEG")
        expect(cell("NEG")).to_contain_text("failed")
        expect(cell("ABS")).to_contain_text("declined")
        expect(cell("EXP")).to_have_text(re.compile(r"float32 \d+% · \d+ taken"))
        colours = page.locator("#heat .heat").evaluate_all(
            "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
        )
        assert len(set(colours)) > 1, colours
        taken = re.search(r"(\d+) taken", cell("EXP").inner_text())[1]
        cell("EXP").click()
        expect(page.locator("summary")).to_have_count(int(taken))
        expect(page.locator("summary", has_text="exp_type=float32")).to_have_count(
            int(taken)
        )


def two_green_runs_show_what_got_worse(lab):
    zips = [TESTDATA / f"{op}.zip" for op in ("exp", "neg", "relu")]
    lab.run(*zips, "--results=old", *delegated(lab))
    lab.run(
        *zips,
        "--results=new",
        *delegated(lab, "leave:NEG", "fault:scaled", "op:EXP", "by:0.005"),
    )
    with lab.report("old", "new") as page:
        expect(page.locator("#headline > .tag")).to_have_text("PASSED")
        findings = page.locator("#worse .finding")
        expect(findings.filter(has_text="NEG float32")).to_contain_text(
            "less delegated"
        )
        expect(findings.filter(has_text="RELU")).to_have_count(0)
        inexact = findings.filter(has_text="EXP float32")
        expect(inexact).to_contain_text("to 50% of the allowed error")
        count = int(inexact.locator("strong").inner_text())
        inexact.click()
        expect(page.locator("summary")).to_have_count(count)
    with lab.report("new", "old") as page:
        expect(page.locator("#worse")).to_contain_text("nothing")


def the_first_screen_has_the_date_the_deaths_and_the_gaps(lab):
    lab.run(
        TESTDATA / "neg.zip",
        "--results=idle",
        "--ignore_unsupported",
        *delegated(lab, "take:nothing"),
    )
    with lab.report("idle") as page:
        expect(page.locator("#headline > .amber")).to_have_text("NOT TESTED")
        expect(page.locator("time")).to_have_text(
            re.compile(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC")
        )
        expect(page.locator("#gaps")).to_contain_text("0 skipped, 23 declined")
        expect(page.locator("#gaps")).to_be_in_viewport()
    outcomes = ["crash", "crash", "timeout"]
    lab.write_results(
        "deaths",
        [
            failing(outcome, suite="op", name=f"n{n}")
            for n, outcome in enumerate(outcomes)
        ],
    )
    with lab.report("deaths") as page:
        expect(page.locator("#totals")).to_contain_text("1 timeout")
        page.get_by_role("button", name="2 crashes").click()
        expect(page.locator("summary")).to_have_count(2)


def a_group_lists_as_many_cases_as_it_counts_and_names_their_columns(lab):
    for device, bad in [("one", 2), ("two", 4), ("three", 0)]:
        cases = [
            {"suite": "op", "name": f"op_n={n}", **(failing() if n < bad else {})}
            for n in range(9)
        ]
        lab.write_results(device, cases, device={"name": device})
    with lab.report("one", "two", "three") as page:
        groups = page.locator("#groups .finding")
        for group, places, count in zip(
            groups.all(), [["one", "two"], ["two"]], [4, 2], strict=True
        ):
            expect(group.locator(".place")).to_have_text(places)
            expect(group.locator("strong")).to_have_text(str(count))
            group.click()
            expect(page.locator("summary")).to_have_count(count)


def a_fixed_case_has_not_broken(lab):
    fixed = {
        "suite": "op",
        "name": "mended",
        "verdict": "unexpected_pass",
        "fails_run": True,
        "bug": "B-1",
    }
    lab.write_results("fixed", [fixed])
    with lab.report("fixed") as page:
        expect(page.locator("#groups")).to_be_hidden()
        expect(page.locator("#changes .finding")).to_contain_text("fixed")
        expect(page.locator("h1")).to_contain_text("No failure, but 1 fixed case")


def the_blamed_op_shows_before_a_case_is_opened(lab):
    faulty = delegated(lab, "fault:wrong", "op:NEG")
    lab.run("diff", TESTDATA / "neg.zip", "--localize", "--results=localized", *faulty)
    with lab.report("localized") as page:
        expect(page.locator("#groups .finding").first).to_contain_text("at op 0, NEG")
        expect(page.locator("summary").first).to_contain_text("at NEG")


def numbers_read_plainly(lab):
    worst = [
        {"index": "0", "got": "1", "expected": "2", "diff": diff}
        for diff in (12345.6, 1.23456e-6, 1e-7, 2e9)
    ]
    difference = {
        "summary": "1200 of 3000 values differ (rel 0.01, abs 0.0001)",
        "worst": worst,
    }
    lab.write_results(
        "words",
        [failing(suite="op", name="a", differences=[difference], rerun="runner a")],
    )
    with lab.report("words") as page:
        page.click("summary")
        expect(page.locator(".detail td:nth-child(4)")).to_have_text(
            ["12,350", "1.235e-6", "1e-7", "2e9"]
        )
        expect(page.locator(".detail")).to_contain_text("1,200 of 3,000 values differ")
        page.click(".copy")
        expect(page.locator(".copy")).to_have_text("Copied")
        expect(page.locator(".copy")).to_have_text("Copy")


def cases_that_no_longer_pass_have_got_worse(lab):
    zips = [TESTDATA / f"{op}.zip" for op in ("neg", "relu")]
    lab.run(*zips, "--results=right", *delegated(lab))
    lab.run(zips[0], "--results=wrong", *delegated(lab, "fault:wrong"))
    with lab.report("right", "wrong") as page:
        worst = page.locator("#worse .finding.red").first
        expect(worst).to_contain_text("from pass to mismatch")
        expect(page.locator("#worse")).to_contain_text("from pass to no result")
        expect(page.locator("#worse")).not_to_contain_text("nothing")
        count = int(worst.locator("strong").inner_text())
        worst.click()
        expect(page.locator("summary .red")).to_have_count(count)


def a_rewritten_baseline_is_not_called_unchanged(lab):
    run = [TESTDATA / "neg.zip", "--baseline=rewritten"]
    lab.run(*run, "--update_baseline", "--results=update")
    lab.run(*run, "--results=unchanged")
    with lab.report("update") as page:
        expect(page.locator("#changes")).to_contain_text("No case was compared.")
        expect(page.locator("#changes")).to_contain_text("to rewrite its baseline")
    with lab.report("unchanged") as page:
        expect(page.locator("#changes p")).to_have_text(["Nothing changed."])


def a_group_does_not_lend_its_first_cause_to_the_others(lab):
    cases = [
        failing("crash", suite=suite, name=f"n{n}", message=f"died in {phase}")
        for suite, phases in [("mixed", ["load", "invoke"]), ("same", ["load"] * 2)]
        for n, phase in enumerate(phases)
    ]
    lab.write_results("phases", cases)
    with lab.report("phases") as page:
        groups = page.locator("#groups .finding")
        expect(groups.filter(has_text="same")).to_contain_text("died in load")
        expect(groups.filter(has_text="mixed")).not_to_contain_text("died")


def loosened_limits_and_declined_suites_are_not_green(lab):
    faulty = delegated(lab, "take:EXP", "fault:scaled", "by:0.0001")
    cases = ["conformance", "--ops=EXP,NEG", "--types=float32"]
    lab.run(*cases, "--bound_scale=1000", "--results=loose", *faulty)
    with lab.report("loose") as page:
        page.screenshot(path=lab.folder / "loosened.png")
        expect(page.locator("#loosened")).to_have_text("Loosened: --bound_scale=1000")
        expect(page.locator("#loosened")).to_be_in_viewport()
        expect(page.locator("#heat .amber")).to_contain_text("loosened")
        declined = page.locator("#matrix tr", has_text="neg").locator("button")
        expect(declined).to_have_class("grey")
        declined.click()
        expect(page.locator("summary .tag").first).to_have_text("declined")
        page.locator("#matrix .green").click()
        page.locator("summary").first.click()
        expect(page.locator(".detail")).to_contain_text("loosened by--bound_scale=1000")
