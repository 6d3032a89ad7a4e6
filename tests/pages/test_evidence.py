import sqlite3
from contextlib import closing

import pytest

from sqlduel.selection import Cluster, Excerpt
from sqlduel_orchestrator.pages import evidence_page, wording
from tests.pages.samples import INNER, LEFT, MARKUP, SHAPES, UPSET, but, table, written_in

UNFOLD = "document.querySelectorAll('details, input').forEach(each => each.open = each.checked = true)"
OUTLINE = "[...document.querySelectorAll('*')].map(each => each.tagName).filter(tag => tag != 'MARK')"


def test_the_first_screen_shows_why_the_majority_lost(show):
    page = show(evidence_page(UPSET))
    assert page.locator(".verdict").inner_text().startswith("The majority lost. Query B got 3 of 4 votes and A got 1.")
    assert page.locator(".query mark").all_inner_texts() == ["LEFT"]
    assert page.locator(".duel .referee mark").all_inner_texts() == ["0", "Bo"]
    assert page.locator(".duel .answer small").all_inner_texts() == ["✓ same as the referee", "✗ 1 row missing"]
    box = page.locator(".duel").bounding_box()
    assert box["y"] + box["height"] < 800


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_its_reason_and_fits_the_window(show, shape):
    page = show(evidence_page(SHAPES[shape]))
    page.evaluate(UNFOLD)
    assert SHAPES[shape].reason[1:] in page.locator("article").inner_text()
    assert page.locator(".query").count() == len(SHAPES[shape].clusters)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_markup_stays_text(show):
    plain = show(evidence_page(written_in("x" * len(MARKUP)))).evaluate(OUTLINE)
    page = show(evidence_page(written_in(MARKUP)))
    assert page.evaluate(OUTLINE) == plain
    assert page.title().startswith(MARKUP[:60])
    for place in ("h1", ".hint bdi", ".query pre", ".table code", ".table th", ".table td", ".referee td"):
        assert page.locator(place).first.text_content() == MARKUP


def test_used_columns_lead_and_the_rest_unfold(show):
    customers = show(evidence_page(UPSET)).locator(".duel .table").first
    assert customers.locator("th:visible").all_inner_texts() == ["id", "name", "city"]
    customers.get_by_text("3 more columns").click()
    assert customers.locator("td:visible").all_inner_texts()[:6] == ["1", "Ada", "Oslo", "NULL", "empty text", "1.5"]


def test_a_used_table_shows_even_if_empty_and_an_unused_one_is_folded(show):
    page = show(evidence_page(but({"tables": {"customers": table("id", (1,)), "cities": table("id", (2,))}})))
    assert page.locator(".duel code:visible").all_inner_texts() == ["customers", "orders"]
    assert page.locator(".duel .table").nth(1).inner_text().split() == ["orders", "id", "customer_id", "no", "rows"]


def test_only_the_differing_cell_is_marked(show):
    results = [table("name n", ("Ada", 1), ("Bo", 0)), table("name n", ("Ada", 1), ("Bo", 5))]
    page = show(evidence_page(but({"results": results})))
    assert page.locator(".duel .wrong mark").all_inner_texts() == ["5"]
    assert page.locator(".duel .referee mark").all_inner_texts() == ["0"]


def test_without_a_referee_nobody_is_called_wrong(show):
    page = show(evidence_page(SHAPES["no referee"]))
    assert page.locator(".right, .wrong").count() == 0
    assert page.locator(".duel .answer").first.locator("mark").all_inner_texts() == ["Bo", "0"]


def test_a_cut_off_result_is_not_marked(show):
    rows = [(n,) for n in range(80)]
    up, down = Excerpt.of(["n"], rows), Excerpt.of(["n"], rows[:0:-1])
    page = show(evidence_page(but({"results": [up, down], "referee": up})))
    assert page.locator(".duel mark").count() == 0
    assert page.locator(".duel .wrong small").inner_text() == "✗ 79 rows against 80; too long to mark"


def test_rivals_are_lettered_by_votes_and_keep_their_own_scores(show):
    clusters = [Cluster(sql=f"SELECT {n}", votes=votes, score=0.5) for n, votes in enumerate([2, 1, 4])]
    witness = {"results": [table("n", (n,)) for n in range(3)], "referee": table("n", (0,)), "scores": [1, 0.1, 0.2]}
    page = show(evidence_page(but(witness, clusters=clusters)))
    assert page.locator(".query pre").all_text_contents() == ["SELECT 0", "SELECT 2", "SELECT 1"]
    assert page.locator(".duel .answer td").all_inner_texts() == ["0", "2", "1"]
    assert page.locator(".scores td:last-child").all_inner_texts() == ["1.00", "0.20", "0.10"]


def test_the_script_reproduces_the_results(show):
    selection = but(clusters=[Cluster(sql=f"{LEFT} -- keeps all", votes=1), Cluster(sql=f"{INNER};", votes=3)])
    setup, *queries = show(evidence_page(selection)).locator(".script").text_content().split("\n\n")
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("\n".join([setup, *queries]))
        assert [database.execute(sql).fetchall() for sql in queries] == [r.rows for r in UPSET.witnesses[0].results]


@pytest.mark.parametrize(
    ("votes", "headline"),
    [
        ([1, 3], "The majority lost."),
        ([1, 2, 1], "The favourite lost."),
        ([2, 2], "The referee broke a tie."),
        ([3, 1], "The referee confirmed the vote."),
    ],
)
def test_the_headline_claims_no_more_than_the_votes_show(votes, headline):
    assert wording.headline(but(clusters=[Cluster(sql="", votes=n) for n in votes])) == headline
