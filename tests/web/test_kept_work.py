"""What a visitor typed or saved survives links, questions and outages."""

import signal

from polyseme import Client
from web.harness import expect, in_both_browsers, press, settle, texts, visit, word_lists

SENTENCES = ["an apple fell from the tree", "my apple laptop is slow"]


@in_both_browsers
def test_back_returns_to_the_sentences_and_the_place_on_the_page(page, site):
    page.set_viewport_size({"width": 1200, "height": 400})
    visit(page, site, "context", space="starter")
    boxes = [page.locator(f".two textarea[name={name}]") for name in "ab"]
    neighbor = page.locator("ol.words a").nth(5)
    chip, link = (
        page.get_by_role("button", name="crane"),
        page.get_by_role("link", name="Relations"),
    )
    for number, way_out in enumerate([neighbor, chip, link]):
        typed = [f"{sentence} {number}" for sentence in SENTENCES]
        boxes[0].fill(typed[0])
        settle(page)
        # The last keystroke and the click come at once, with no time for a timer between them.
        way_out.evaluate(
            """(node, [text, top]) => {
                const box = document.querySelector("textarea[name=b]");
                box.value = text;
                box.dispatchEvent(new Event("input"));
                scrollTo(0, top);
                node.click();
            }""",
            [typed[1], 700 + number],
        )
        page.wait_for_function("() => document.querySelector('[name=word]')?.value !== 'apple'")
        settle(page)
        page.evaluate("scrollTo(0, 0); history.back()")
        for box, text in zip(boxes, typed):
            expect(box).to_have_value(text)
        settle(page)
        assert page.evaluate("scrollY") == 700 + number

    link.click()
    page.wait_for_selector(".relations")
    page.get_by_role("link", name="In context").click()
    expect(boxes[1]).to_have_value(typed[1])


def test_the_subset_that_the_question_named_is_replaced_by_the_dimensions_on_show(page, site):
    with Client(site.address, "odd") as client:
        scores = client.interchangeable(["w5", "w6"])
        client.create_subset("other", [0], replace=True)
        visit(page, site, "relations", space="odd", first="w5 w6", k=4)
        name = page.get_by_label("Name for these dimensions")
        name.fill("mine")
        page.keyboard.press("Enter")
        page.wait_for_selector(".saved")
        page.get_by_role("slider").fill("6")
        press(page, "Save subset")
        page.get_by_text("That name is taken").wait_for()
        assert texts(page, "[role=alert] p") == ["A subset is already saved as 'mine'"]
        assert [each.dimensions for each in client.list_subsets()] == [scores.top(4), [0]]
        page.locator("[name=first]").fill("w7 w8")
        name.fill("other")
        page.get_by_role("slider").fill("2")
        page.get_by_role("button", name="Replace").click()
        page.wait_for_selector(".saved")
        on_show = client.interchangeable(["w7", "w8"]).top(2)
        assert [each.dimensions for each in client.list_subsets()] == [on_show, [0]]
        for saved in ("mine", "other"):
            client.delete_subset(saved)


def test_a_running_save_stays_in_sight_and_is_offered_again_after_a_reload(page, site):
    visit(page, site, "relations", space="bare", first="w5 w6", k=3, name="slow")
    page.route("**/CreateSubset", lambda route: None, times=1)
    with page.expect_request("**/CreateSubset"):
        page.get_by_role("button", name="Save subset").click()
    page.get_by_role("link", name="Subsets").click()
    activity = page.locator("#activity")
    expect(activity).to_contain_text("Saving the subset slow")
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.accept()))
    page.reload()
    expect(activity).to_contain_text("Saving the subset slow was interrupted")
    assert questions == ["beforeunload"]
    press(page, "Save it again")
    activity.get_by_role("link", name="slow").click()
    with Client(site.address, "bare") as client:
        top = client.interchangeable(["w5", "w6"]).top(3)
        expect(page.locator(".mixed a")).to_have_text(list(map(str, top)))
        client.delete_subset("slow")
    page.reload()
    page.get_by_text("No subsets yet").wait_for()
    assert activity.inner_text() == ""


def test_only_unknown_words_that_were_named_are_left_out(page, site):
    sets = {"first": "red, qqqq, green, zzzzq, blue", "second": "cold  xxxxq", "concept": "yyyyq"}
    visit(page, site, "relations", space="starter", kind="interchangeable", **sets)
    assert texts(page, ".lacking") == ["Unknown: qqqq, zzzzq"]
    press(page, "Leave out these 2")
    page.wait_for_selector(".heat")
    after = {name: page.locator(f"[name={name}]").input_value() for name in sets}
    assert after == sets | {"first": "red, green, blue"}
    page.go_back()
    expect(page.locator("[name=first]")).to_have_value(sets["first"])


def test_after_an_outage_one_try_restores_the_view_and_the_space(page, site):
    visit(page, site, "relations", space="bare")
    page.route("**/polyseme.v1.*/*", lambda route: route.abort())
    page.locator("[name=first]").fill("w5 w6")
    assert "does not answer" in texts(page, "[role=alert]")[0]
    press(page, "Try again")
    page.wait_for_selector(".gate")
    assert page.locator("header a:not([href*='space=bare'])").count() == 0
    page.unroute("**/polyseme.v1.*/*")
    press(page, "Try again")
    expect(page.locator(".heat tbody th")).to_have_text(["w5", "w6"])
    assert len(word_lists(page)) == 2 and page.get_by_label("Space").input_value() == "bare"


def test_a_silent_server_is_reported_and_a_slow_call_is_not(page, site):
    page.clock.install()
    visit(page, site, "neighbors", space="bare", key="w1")
    held = []
    page.route("**/Neighbors", lambda route: held.append(route), times=1)
    with page.expect_request("**/Neighbors"):
        page.get_by_label("How many").select_option("25")
    for _ in range(5):
        with page.expect_request_finished(lambda sent: sent.url.endswith("Describe")):
            page.clock.fast_forward(4000)
        page.evaluate(
            "async () => void (await fetch('explorer.json'))"
        )  # Its reply is read by now.
    held[0].continue_()
    expect(page.locator(".grid tbody tr")).to_have_count(25)

    site.process.send_signal(signal.SIGSTOP)
    try:
        with page.expect_request("**/Neighbors"):
            page.get_by_label("How many").select_option("10")
        page.clock.run_for(13_000)
        expect(page.get_by_role("alert")).to_contain_text("takes connections, but sends no reply")
    finally:
        site.process.send_signal(signal.SIGCONT)
    press(page, "Try again")
    expect(page.locator(".grid tbody tr")).to_have_count(10)
