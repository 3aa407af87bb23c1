"""Opens reports in headless Chromium.

usage: python tests/reports/browser RUNNER FOLDER [WORD]

It runs the checks whose names have WORD. The results, pages and screenshots are left in FOLDER.
"""

import inspect
import shutil
import sys
from pathlib import Path

import causes
import content
import navigation
from lab import Lab
from playwright.sync_api import expect, sync_playwright


def checks(module):
    """Every function that it defines, but for its helpers."""
    for name, function in vars(module).items():
        if (
            inspect.isfunction(function)
            and function.__module__ == module.__name__
            and not name.startswith("_")
        ):
            yield name, function


def main(runner, folder, word=""):
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        lab = Lab(Path(runner).resolve(), Path(folder).resolve(), browser)
        for name, check in [*checks(causes), *checks(content), *checks(navigation)]:
            if word in name:
                check(lab)
                print("ok:", name.replace("_", " "), flush=True)


main(*sys.argv[1:])
