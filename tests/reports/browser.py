"""Opens reports in headless Chromium.

usage: browser.py RUNNER FOLDER

The results, pages and screenshots are left in FOLDER.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from playwright.sync_api import Browser, Page, expect, sync_playwright

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
HOSTILE = "</script></code><img src=x onerror=alert(1)>]]>`|\\|[a](b)<!--\x1b[2J\u202e"
HOSTILE_SHOWN = HOSTILE.replace("\x1b", "\\u{1b}").replace("\u202e", "\\u{202e}")

Json = Mapping[str, object]


@dataclass
class Lab:
    runner: Path
    folder: Path
    browser: Browser

    def run(self, *arguments: str | Path) -> None:
        done = subprocess.run(
            [self.runner, *arguments],
            check=False,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        assert done.returncode in (0, 1), arguments

    def write_results(self, file: str, cases: Sequence[Json], **start: object) -> None:
        events = [
            {"event": "run_start", "format": 1, "cases": len(cases), **start},
            *(
                {"event": "case", "outcome": "pass", "verdict": "ok", **case}
                for case in cases
            ),
            {"event": "run_end"},
        ]
        (self.folder / file).write_text(
            "".join(json.dumps(event) + "\n" for event in events)
        )

    @contextmanager
    def report(
        self, *files: str, scheme: Literal["light", "dark"] = "light"
    ) -> Iterator[Page]:
        """The page must raise no error, open no dialog and load nothing else."""
        path = self.folder / f"{files[0]}.html"
        self.run("report", *files, f"--html={path}")
        page = self.browser.new_page(color_scheme=scheme, offline=True)
        page.set_viewport_size({"width": 1280, "height": 800})
        seen: list[str] = []
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.on("console", lambda message: seen.append(message.text))
        page.on("dialog", lambda dialog: seen.append(dialog.message))
        page.on("request", lambda request: seen.append(request.url))
        page.goto(path.as_uri())
        try:
            yield page
        finally:
            page.close()
            assert seen == [path.as_uri()], seen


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
    schemes: tuple[Literal["light", "dark"], ...] = ("light", "dark")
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
        "localized": {"op": "DIV", HOSTILE: [{HOSTILE: HOSTILE}]},
        "attempts": [{"outcome": "crash", "message": HOSTILE, "duration_us": 1}],
    }
    lab.write_results(
        "hostile", [case], device={"name": HOSTILE}, runtime={"version": HOSTILE}
    )
    with lab.report("hostile") as page:
        page.click("#matrix td button")
        expect(page.locator("summary code")).to_have_text(HOSTILE_SHOWN)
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


def a_large_run_keeps_a_small_document(lab: Lab) -> None:
    failure = {
        "outcome": "error",
        "verdict": "failed",
        "message": "out of scratch memory",
    }
    cases = [
        {
            "suite": f"op{n % 100}",
            "name": f"op{n % 100}_dtype=tf.float32,id={n},input_shape=[1,{n // 100 % 10},4,3]",
            **(failure if n % 1000 == 7 else {}),
        }
        for n in range(100_000)
    ]
    lab.write_results("large", cases)
    with lab.report("large") as page:
        expect(page.locator("#groups")).to_contain_text(
            "all 100 have input_shape=[1,0,4,3]"
        )
        for query, count in [
            ("id=99999,", "1"),
            ("SCRATCH -id=7,", "99"),
            ("tests/OpsTest.RunZipTests/_op5_dtype_tf_float32_id_5_", "1"),
            ("float32", "100,000"),
        ]:
            page.fill("#search", query)
            expect(page.locator("#count")).to_have_text(f"{count} of 100,000 results")
        assert page.locator("*").count() < 2000
        page.select_option("#state", "failing")
        page.click("#more")
        expect(page.locator("details")).to_have_count(100)


def main(runner: str, folder: str) -> None:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        lab = Lab(Path(runner).resolve(), Path(folder).resolve(), browser)
        for check in [
            a_real_failure_opens_to_its_values,
            hostile_text_stays_text,
            an_incomplete_run_is_not_green,
            a_large_run_keeps_a_small_document,
        ]:
            check(lab)
            print("ok:", check.__name__.replace("_", " "), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
