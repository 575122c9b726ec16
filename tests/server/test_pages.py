"""The served pages, driven in Chromium."""

import pytest

import raven
from tests.report.browsing import back, has_focus, joined, on_screen, press, printed, reload, visit
from tests.server.corpus import COPY, DOCUMENTS, LONG, MARKUP, REFRAIN, REPLY


@pytest.fixture
def page(browser, server):
    with visit(browser, server.url) as page:
        yield page


def paste(page, text):
    page.focus("#paste [name=text]")
    press(page, "Control+a")
    page.keyboard.insert_text(text)
    press(page, "Control+Enter")
    page.wait_for_function("text => document.querySelector('#text').textContent === text", arg=text)


def songs(page, first):
    """The documents in the list of sources, once it starts with the given one."""
    page.wait_for_selector(f".sources li:first-child a:text-matches('song-{first}$')")
    return [
        int(place.rpartition("-")[2]) for place in page.locator(".sources a").all_text_contents()
    ]


def test_a_pasted_text_leads_by_keyboard_to_a_whole_document(page):
    paste(page, REPLY)
    assert joined(page, "#text .t4") == COPY
    press(page, "Tab", "Tab", "Tab", "Tab")
    assert has_focus(page, "#source .jump")
    press(page, "Enter")
    page.wait_for_selector(".sources a")
    assert "once in the corpus" in page.inner_text("#source") and on_screen(page, ".sources a")
    press(page, "Tab", "Enter")
    page.wait_for_selector("dialog[open]")
    assert page.text_content(".document") == DOCUMENTS["story"] and MARKUP in DOCUMENTS["story"]
    assert page.text_content(".document mark") == COPY and on_screen(page, ".document mark")
    press(page, "Escape")
    page.wait_for_function("!location.hash.includes('document=')")
    assert has_focus(page, ".sources a") and joined(page, "#text .chosen") == COPY


def test_sources_page_and_survive_reload_and_back(page):
    paste(page, "An earlier text")
    paste(page, REPLY)
    page.locator("#text .t1").first.click()
    assert songs(page, 0) == [0, 1, 2, 3, 4]
    assert "12 times in the corpus" in page.inner_text("#source")
    page.focus("#source .pages button:last-child")
    press(page, "Enter")
    assert songs(page, 5) == [5, 6, 7, 8, 9]
    press(page, "Enter")
    assert songs(page, 10) == [10, 11]
    page.locator(".sources a").last.click()
    reload(page)
    assert page.text_content("dialog[open] .document") == DOCUMENTS["song-11"]
    back(page)
    assert page.is_hidden("dialog") and songs(page, 10) == [10, 11]
    back(page)
    assert songs(page, 5) and joined(page, "#text .chosen") == REFRAIN
    for _ in range(3):
        back(page)
    page.wait_for_selector("#text:has-text('An earlier text')")
    assert page.input_value("#paste [name=text]") == "An earlier text"


def test_a_long_document_turns_through_its_parts(page):
    paste(page, " ".join(LONG[100:120]))
    page.click("#source .jump")
    page.click(".sources a")
    for _ in range(2):
        shown = page.text_content("dialog[open] .document")
        page.click("dialog button:text('Later')")
        page.wait_for_function(
            "old => document.querySelector('.document').textContent !== old", arg=shown
        )
    assert page.text_content(".document").split()[-50:] == LONG[-50:]


def test_printing_gives_the_sources_or_the_whole_open_document(page):
    paste(page, REPLY)
    page.click("#source .jump")
    page.wait_for_selector(".sources a")
    [sheet] = printed(page)
    assert "Copy of 40 words" in sheet and "story" in sheet
    page.click(".sources a")
    page.wait_for_selector("dialog[open]")
    sheets = printed(page)
    assert MARKUP in sheets[0] and "finis" in sheets[-1] and "Copy of" not in " ".join(sheets)


def test_a_text_past_the_limit_is_refused_in_words(page):
    paste(page, REPLY)
    page.fill("#paste [name=text]", "word " * 50_000)
    page.click("#paste button")
    assert "250,000 characters" in page.inner_text("#trace-status")
    paste(page, REPLY)
    assert page.is_hidden("#trace-status")


def test_every_span_of_a_served_report_has_its_sources(browser, results):
    with (
        raven.serve(results.folder, port=0, wait=False) as server,
        visit(browser, server.url) as page,
    ):
        page.locator("#text .t1").first.click()  # too short for the results to keep its source
        assert songs(page, 0) == [0, 1, 2, 3, 4]
        reload(page)
        assert songs(page, 0) and on_screen(page, "#sample-title")
        press(page, "ArrowRight")
        assert page.text_content("#text") == "Nothing of note."
        back(page)
        assert songs(page, 0)
        page.click("nav a:text('Trace a text')")
        page.wait_for_selector("body[data-ready] #paste")


def test_a_token_link_opens_the_page_and_leaves_the_address(browser, corpus):
    with raven.serve(index=corpus, port=0, token="correct-horse-battery", wait=False) as server:
        page = browser.new_page()
        page.goto(server.link)
        page.wait_for_selector("body[data-ready]")
        assert page.url == server.url + "/"
        paste(page, REPLY)
        page.close()
