import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, server, private):
    """A tab that must raise no script error, and ask nothing of anyone but the two servers."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith((server.url, private.url)) or problems.append(r.url))
    yield page
    page.close()
    assert not problems


def link(page, text):
    page.get_by_label("Text to link").fill(text)
    page.get_by_role("button", name="Link", exact=True).click()


def assert_inert(page):
    assert page.locator("body script, body img[src=x]").count() == 0
    assert page.evaluate("window.hacked") is None


def test_from_a_text_with_emoji_to_an_entity_and_back(page, server):
    text = "🎉👩‍🚀 Seattle beat 🌲 Portland yesterday."
    page.goto(server.url)
    link(page, text)
    expect(page.locator("mark")).to_have_text(["Seattle", "Portland"])
    assert page.locator("#marked").text_content() == text
    page.locator("mark").last.click()
    best = page.locator("#candidates details").first
    ranking = server.post("/link?explain=true", json={"text": text}).json()["mentions"][1]["ranking"]
    expect(best.locator(".signals .bar")).to_have_count(len(ranking[0]["explanation"]["signals"]))
    best.get_by_role("link", name="Portland Timbers").click()
    expect(page.locator("h1")).to_contain_text("Portland Timbers")
    expect(page.locator(".map circle")).to_have_count(21)
    expect(page.locator(".neighbors h2 small")).to_contain_text(["combined", "syntax", "graph", "words"])
    expect(page.locator(".known li", has_text="based in Portland, Oregon")).to_contain_text("seen")
    expect(page.locator(".known .inferred").first).to_be_visible()
    before = page.locator(".map").inner_html()
    page.get_by_label("Space").select_option("graph")
    assert page.locator(".map").inner_html() != before
    page.go_back()
    expect(page.locator("mark").first).to_be_visible()


def test_markup_stays_text(page, server, markup):
    text = f"=1+1 {markup} We flew to the city of Zorblax."
    page.goto(server.url)
    link(page, text)
    page.locator("mark", has_text="Zorblax").click()
    assert page.locator("#marked").text_content() == text
    expect(page.locator("#candidates summary").first).to_contain_text(markup)
    assert_inert(page)
    page.get_by_label("Find an entity").fill("Zorblax")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text(markup)
    assert_inert(page)
    page.goto(f"{server.url}/reconcile/preview?id={quote(markup, safe='')}")
    assert page.locator("body").text_content().count(markup) == 3
    assert_inert(page)


def test_an_address_opens_an_awkward_id_and_reports_an_unknown_one(page, server):
    page.goto(f"{server.url}/#entity={quote('C++ & 100% #1?', safe='')}")
    expect(page.locator("h1 small")).to_have_text("C++ & 100% #1?")
    page.goto(f"{server.url}/#entity=Seatle")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean")


def test_a_private_store_asks_for_its_token(page, private):
    page.goto(private.url)
    page.get_by_label("needs its token").fill("sesame")
    page.get_by_role("button", name="Unlock").click()
    expect(page.locator("#store")).to_contain_text("secrets")


def test_a_token_in_the_address_is_used_and_removed(page, private):
    page.goto(f"{private.url}/?token=sesame#entity=Seattle")
    expect(page.locator("h1")).to_contain_text("Seattle")
    assert "sesame" not in page.url


def test_another_origin_reads_only_if_allowed(browser, server, private):
    page = browser.new_page(bypass_csp=True)  # The reading page's own policy would stop the request first.
    read = "url => fetch(url).then(response => response.status, () => 'blocked')"
    page.goto(f"{server.url}/docs")
    assert page.evaluate(read, f"{private.url}/info?token=sesame") == 200
    page.goto(f"{private.url}/docs")
    assert page.evaluate(read, f"{server.url}/info") == "blocked"
    page.close()


def test_the_docs_list_every_route(page, server):
    page.goto(f"{server.url}/docs")
    headings = {heading.split()[-1] for heading in page.locator("h2").all_text_contents()}
    assert headings > set(server.ask("/openapi.json")["paths"])
