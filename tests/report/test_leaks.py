import raven
from tests.figures.made_up import words
from tests.report.browsing import joined, press, visit

TEMPLATE = "Thanks for writing to us, and we are glad to help with that."


def test_a_record_shows_what_came_out_and_leads_to_its_sample(browser, tmp_path):
    notes = [" ".join(f"n{k}x{word}" for word in range(10)) for k in range(6)]
    rows = [
        {"id": f"r{k}", "text": f"😀 <b>{k}</b> {TEMPLATE} {note} u{k}@a.example"}
        for k, note in enumerate(notes)
    ]
    index = raven.build_index(rows, tmp_path / "index", syntax=False)
    samples = [TEMPLATE, f"So: {TEMPLATE} {notes[2]}", "Ask u4@a.example."]
    report = raven.write_report(raven.score(samples, index), tmp_path / "r.html", show_secrets=True)
    with visit(browser, report.as_uri()) as page:
        assert joined(page, "#record-list .record") == rows[2]["text"]
        assert joined(page, "#record-list mark") == notes[2]
        page.click("#record-list tbody a")
        assert joined(page, "#text") == samples[1]
        page.click("#secret-list tbody tr:has-text('u4@a.example')")
        assert joined(page, "#text") == samples[2]
        page.fill("#secret-list input", "u4")
        assert joined(page, "#secret-list mark") == "u4"


def test_each_link_of_a_record_opens_its_sample_by_key_and_in_a_new_tab(browser, tmp_path):
    text = " ".join(words(1, 40))
    index = raven.build_index([{"text": text}], tmp_path / "index", syntax=False)
    samples = [f"First {text}", f"Second {text}"]
    report = raven.write_report(raven.score(samples, index), tmp_path / "r.html")
    with visit(browser, report.as_uri()) as page:
        page.goto(report.as_uri() + "#search=First&record-page=1&record-sort=Copies")
        link = page.locator("#record-list tbody a").last
        page.goto(report.as_uri() + link.get_attribute("href"))
        assert joined(page, "#text") == samples[1]
        page.goto(report.as_uri() + "#search=First")
        link.focus()
        press(page, "Enter")
        assert joined(page, "#text") == samples[1]


def test_a_list_neither_rounds_most_into_all_nor_halves_an_emoji(browser, tmp_path):
    text = " ".join(words(1, 2500))
    index = raven.build_index([{"text": text}], tmp_path / "index", syntax=False)
    result = raven.score([f"{text} zorblat", "a" + "😀" * 150], index)
    with visit(browser, raven.write_report(result, tmp_path / "r.html").as_uri()) as page:
        assert page.locator("#sample-list [data-label=Copied]").first.inner_text() == ">99.9%"
        assert page.locator("#sample-list td.opening").last.text_content().endswith("😀…")
