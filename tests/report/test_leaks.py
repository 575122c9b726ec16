import raven
from tests.report.browsing import joined, visit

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
