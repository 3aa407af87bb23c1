"""Getting around the page: by its address, by keyboard, on a phone, and when it is large."""

import json
import random

from lab import TESTDATA, delegated, failing
from playwright.sync_api import expect


def _many_failures(lab):
    """Enough suites, groups and cases for every button that shows more."""
    for device, outcome in [("phone", "crash"), ("board", "error")]:
        cases = [
            {
                "suite": f"op{n % 30}",
                "name": f"op{n % 30}_n={n}",
                **(failing(outcome) if n < 90 else {}),
            }
            for n in range(300)
        ]
        lab.write_results(device, cases, device={"name": device})
    return lab.report("phone", "board")


def a_link_a_reload_and_back_keep_the_view(lab):
    with _many_failures(lab) as page:
        page.locator("#search").press_sequentially("op1")
        page.select_option("#column", "board")
        page.select_option("#order", "In the run's order")
        page.click("#more")
        name = page.locator("summary code").nth(70).inner_text()
        page.locator("summary").nth(70).click()
        page.reload()
        expect(page.locator("#count")).to_have_text("110 of 600 results")
        expect(page.locator("#search")).to_have_value("op1")
        expect(page.locator("details[open] summary code")).to_have_text(name)
        expect(page.locator("details[open] summary")).to_be_in_viewport()

        page.locator("#groups .finding").first.click()
        expect(page.locator("#count")).to_have_text("3 of 600 results")
        page.reload()
        expect(page.locator("#count")).to_have_text("3 of 600 results")
        for count in ["110", "110", "220", "600"]:
            page.go_back()
            expect(page.locator("#count")).to_have_text(f"{count} of 600 results")

        page.goto(
            page.url.split("#")[0] + "#only=nothing&case=__proto__&state=x&order=y"
        )
        expect(page.locator("#count")).to_have_text("600 of 600 results")


def a_groups_filter_is_shown_and_can_be_removed(lab):
    with _many_failures(lab) as page:
        expect(page.locator("#only")).to_be_hidden()
        page.locator("#groups .finding").first.click()
        expect(page.locator("#filters #only")).to_contain_text("Only op0: ")
        page.click("#only")
        expect(page.locator("#count")).to_have_text("600 of 600 results")


def a_search_finds_outcomes_and_columns(lab):
    with _many_failures(lab) as page:
        for query, count in [
            ("crash", 90),
            ("board", 300),
            ("board -pass", 90),
            ("failed", 180),
        ]:
            page.fill("#search", query)
            expect(page.locator("#count")).to_have_text(f"{count} of 600 results")


def the_keyboard_follows_each_jump(lab):
    with _many_failures(lab) as page:
        for button, first_new in [
            ("#groups .link", "#groups .finding >> nth=5"),
            ("#matrix .link", "#matrix td button >> nth=24"),
            ("#heat .link", "#heat td button >> nth=24"),
            ("#more", "summary >> nth=50"),
            ("#groups .finding >> nth=0", "summary >> nth=0"),
            ("#clear", "summary >> nth=0"),
            ("#totals button >> text=ok", "#count"),
        ]:
            page.locator(button).focus()
            page.keyboard.press("Enter")
            expect(page.locator(first_new)).to_be_focused()
            expect(page.locator(first_new)).to_be_in_viewport()


CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((node) => {
  const box = node.getBoundingClientRect();
  const isClipped = node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1 && !node.matches("select, input");
  return box.width > 0 && (isClipped || box.left < 0 || box.right > innerWidth);
}).map((node) => node.outerHTML.slice(0, 120))"""


def nothing_is_cut_off_on_a_phone(lab):
    ops = "--ops=CONV_2D,UNIDIRECTIONAL_SEQUENCE_LSTM,NEG"
    for kernels in ("builtin", "xnnpack"):
        lab.run(
            "conformance",
            ops,
            f"--kernels={kernels}",
            "--builtin_known_bugs=false",
            f"--results=narrow-{kernels}",
        )
    faulty = delegated(lab, "fault:wrong", "op:CONV_2D")
    lab.run(
        "diff",
        TESTDATA / "conv.zip",
        "--localize",
        "--shrink_time=0s",
        "--results=narrow-diff",
        *faulty,
    )
    with lab.report("narrow-builtin", "narrow-xnnpack", "narrow-diff") as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.screenshot(path=lab.folder / "phone.png", full_page=True)
        for group in page.locator("#causes .finding, #groups .finding").all():
            group.click()
            expect(page.locator(".detail:visible").first).to_be_visible()
            assert page.evaluate(CUT_OFF) == []


def a_page_of_200_000_real_cases_is_small_and_responsive(lab):
    lab.run(
        "conformance",
        "--kernels=xnnpack",
        "--ops=ADD,CONV_2D,FULLY_CONNECTED,graphs",
        "--results=real",
    )
    events = map(json.loads, (lab.folder / "real").read_text().splitlines())
    real = [event for event in events if event["event"] == "case"]
    draw = random.Random(1)
    # Each copy gets its own name, time and error, as further seeds would give it.
    cases = [
        {
            **(case := draw.choice(real)),
            "name": f"{case['name']},id={n};",
            "index": n,
            "duration_us": draw.randrange(5000),
            "error_ratio": draw.random(),
            **(
                failing("error", message="out of scratch memory")
                if n % 100 == 7
                else {}
            ),
        }
        for n in range(200_000)
    ]
    lab.write_results("large", cases)
    with lab.report("large") as page:
        size = (lab.folder / "large.html").stat().st_size
        print(f"the page has {size / 1e6:.1f} MB")
        assert size < 20e6
        for query, count in [
            ("id=199999;", "1"),
            ("SCRATCH -id=7;", "1,999"),
            ("seed", "200,000"),
        ]:
            page.fill("#search", query)
            expect(page.locator("#count")).to_have_text(f"{count} of 200,000 results")
        assert page.locator("*").count() < 3000
        page.select_option("#state", "failing")
        page.click("#more")
        expect(page.locator("details")).to_have_count(250)
        page.fill("#search", real[0]["test"])
        page.select_option("#state", "Any result")
        expect(page.locator("summary").first).to_contain_text(real[0]["name"])
