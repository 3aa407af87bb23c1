"""Makes results and opens their page."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, Page

TESTDATA = Path(__file__).resolve().parents[3] / "testdata"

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
        page = self.browser.new_page(
            color_scheme=scheme, offline=True, permissions=["clipboard-write"]
        )
        page.set_viewport_size({"width": 1280, "height": 800})
        seen: list[str] = []
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.on("console", lambda message: seen.append(message.text))
        page.on("dialog", lambda dialog: seen.append(dialog.message))
        page.on("request", lambda request: seen.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("#count:not(:empty)", timeout=60_000)
        try:
            yield page
        finally:
            page.close()
            assert {url.split("#")[0] for url in seen} == {path.as_uri()}, seen


def failing(outcome="mismatch", **more):
    return {"outcome": outcome, "verdict": "failed", "fails_run": True, **more}


def delegated(lab, *flags):
    """Flags for the test delegate, which is built on first use."""
    library = lab.folder / "delegate.so"
    source = TESTDATA.parent / "tests/test_delegate/delegate.c"
    if not library.exists():
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    options = ";".join(flags)
    return (
        f"--external_delegate_path={library}",
        f"--external_delegate_options={options}",
    )
