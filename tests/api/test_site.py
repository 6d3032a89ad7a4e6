import pytest
from playwright.sync_api import expect

from tests.api.server import TOKEN, contested, unanimous
from tests.pages.samples import MARKUP


@pytest.fixture
def page(browser, server):
    login = {"username": "me", "password": TOKEN}
    with browser.new_context(base_url=server.url, http_credentials=login) as context:
        yield context.new_page()


def test_the_list_leads_to_evidence_that_appears_when_the_job_ends(api, page, release):
    id = f"../{MARKUP} #+%"
    api.post("/jobs", json=contested(id))
    page.goto("/")
    assert page.locator("script, img").count() == 0
    page.get_by_role("link", name=id).click()
    expect(page.locator("h1")).to_have_text(id)
    release.set()
    expect(page.locator(".verdict")).to_contain_text("The majority lost.", timeout=60_000)
    assert page.locator(".query mark").all_inner_texts() == [">=", ">"]
    page.get_by_role("link", name="All jobs").click()
    page.get_by_role("link", name="verified", exact=True).click()
    assert set(page.locator(".jobs .status").all_inner_texts()) == {"verified"}


def test_the_list_has_pages_and_fits_a_phone(api, page):
    ids = [f"{n}-{'x' * 150}" for n in range(51)]
    api.post("/batch", json={"jobs": [unanimous(id, strategy="vote") for id in ids]})
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/")
    assert page.locator(".jobs a").all_inner_texts() == ids[:0:-1]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".jobs a").first).to_have_text(ids[0])
