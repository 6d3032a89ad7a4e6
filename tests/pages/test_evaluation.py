import pytest

from sqlduel.evaluation import Band, Mark, Report
from sqlduel.selection import Usage
from sqlduel_orchestrator.pages import evaluation_page
from tests.pages.samples import INNER, LEFT, MARKUP, UPSET

REPORT = Report(
    questions=200,
    vote=60.0,
    ours=60.5,
    ceiling=75.0,
    interval=(-1.0, 2.5),
    usage=Usage(calls=3, prompt_tokens=900),
    contested=12,
    by_status=[Band(label="verified", questions=10, accuracy=80.0), Band(label="failed", questions=0, accuracy=0.0)],
    by_confidence=[],
    fixed=[Mark(id=id, question=UPSET.question, gold=LEFT, vote_sql=INNER, sql=LEFT, selection=UPSET) for id in "12"],
    broken=[Mark(id=MARKUP, question=MARKUP, gold=MARKUP, vote_sql=MARKUP, sql=None, selection=None)],
)


def test_the_chart_is_to_scale_at_any_width(show):
    page = show(evaluation_page(REPORT))
    assert "-1.0 to +2.5, which includes no difference" in page.locator(".overview .verdict").inner_text()
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        widths = [rect.bounding_box()["width"] for rect in page.locator(".headline rect").all()]
        shares = [100 * part / whole for whole, part in zip(widths[::2], widths[1::2], strict=True)]
        assert shares == pytest.approx([60.0, 60.5, 75.0], abs=0.1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_links_lead_to_each_question_and_back(show):
    page = show(evaluation_page(REPORT))
    assert page.locator(".case:visible").count() == 0
    page.locator("#fixed a").first.click()
    assert page.locator(".verdict:visible").inner_text().startswith("The majority lost.")
    page.get_by_role("link", name="Next").click()
    assert page.locator(".case:visible").get_attribute("id") == "fixed-2"
    page.get_by_role("link", name="Evaluation").click()
    page.locator("#broken a").click()
    assert page.locator("h1:visible").inner_text() == MARKUP
    assert page.locator("pre:visible").all_inner_texts() == [MARKUP, MARKUP, "none"]
    assert page.locator("script, img").count() == 0
