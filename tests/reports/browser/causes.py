"""The page leads with causes, and says what an upgrade changes."""

from playwright.sync_api import expect

FAULTY = ["--ops=ADD,DIV,REVERSE_V2,SOFTMAX,SQRT", "--builtin_known_bugs=false"]


def causes_come_first_and_open_to_their_small_case(lab):
    for shard in (0, 1):
        shards = ["--total_shards=2", f"--shard_index={shard}"]
        lab.run("conformance", *FAULTY, *shards, f"--results=causes-{shard}")
    lab.run("merge", "causes-0", "causes-1", "--output=causes")
    with lab.report("causes") as page:
        causes = page.locator("#causes .finding")
        expect(causes.first).to_be_in_viewport()
        severities = list(dict.fromkeys(causes.locator(".tag").all_inner_texts()))
        assert severities == ["wrong", "crash", "edge", "refusal"], severities
        expect(causes.filter(has_text="an empty tensor")).to_have_count(1)
        expect(page.locator("#groups .finding")).to_have_count(0)
        causes.filter(has_text="SQRT (").first.click()
        expect(page.locator("#causes pre").first).to_contain_text("SQRT version 2")
        page.screenshot(path=lab.folder / "causes.png")


def a_search_finds_the_words_of_a_cause(lab):
    lab.run("conformance", "--ops=ADD", "--types=int8", FAULTY[1], "--results=tail")
    with lab.report("tail") as page:
        cause = page.locator("#causes .finding").first
        expect(cause).to_contain_text("fails only with more than")
        page.fill("#search", "fails only with more than")
        expect(page.locator("#count")).to_contain_text(
            f"{cause.locator('strong').inner_text()} of "
        )


def a_pasted_link_scrolls_to_its_list_and_back_keeps_the_place(lab):
    lab.run("conformance", "--cases=3", "--results=place")
    with lab.report("place") as page:
        cell = page.locator("#heat td button").nth(8)
        cell.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        cell.click()
        link = page.url
        expect(page.locator("summary").first).to_be_in_viewport()
        page.go_back()
        page.wait_for_function(f"Math.abs(scrollY - {place}) < 2")
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator("#count")).not_to_be_in_viewport()
        page.evaluate("link => { location.href = link }", link)
        expect(page.locator("summary").first).to_be_in_viewport()


def two_runs_show_what_an_upgrade_changes(lab):
    chosen = "--gtest_filter=*/_ceil_*:*/_local_response_*"
    for kernels in ("reference", "builtin"):
        lab.run(
            "conformance", chosen, f"--kernels={kernels}", f"--results=on-{kernels}"
        )
    with lab.report("on-reference", "on-builtin") as page:
        expect(page.locator("#upgrade h3")).to_contain_text(
            ["Fixed", "Newly supported"]
        )
        page.locator("#faults button.link").first.click()
        expect(page.locator("#faults")).to_contain_text("leaves the last channel out")
        page.screenshot(path=lab.folder / "upgrade.png", full_page=True)
        page.locator("#upgrade .finding", has_text="CEIL").first.click()
        expect(page.locator("summary").first).to_contain_text("ceil_type")
