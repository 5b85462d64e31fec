"""The inspection page, in headless Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from browsing import Tab
from playwright.sync_api import expect, sync_playwright
from serving import eventually

EXAMPLE = Path(__file__).parents[2] / "docs" / "page.jsonl"
MARKUP = "<img src=/ran onerror=alert(1)><script>alert(2)</script>&amp;\"'"
TOKEN = "0123456789abcdef0123"
FUTURE = "2999-01-01T00:00:00Z"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium must be on PATH; `scripts/setup test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a tab on a server. Afterwards it must have logged no error, and asked no other origin for anything."""
    tabs = []

    def open_tab(server, **options):
        tabs.append(Tab(browser.new_page(**options), server.url))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert tab.errors == []
        assert tab.requests and [url for url in tab.requests if not url.startswith(f"{tab.origin}/")] == []


@pytest.fixture
def example(serve):
    server = serve(rules=True)
    server.command("ingest", str(EXAMPLE))
    return server


def test_a_belief_is_followed_from_every_view_to_its_records(example, visit):
    tab = visit(example)
    tab.open()
    expect(tab.content.locator("b")).to_have_text(["Shared space", "u1", "u2"])
    tab.search("U1")
    expect(tab.content.locator("b")).to_have_text(["u1"])
    tab.link("u1").click()

    expect(tab.content.locator(".briefing")).to_contain_text("lives_in: Linz")
    tab.link("Linz").click()
    expect(tab.panel.locator(".badge")).to_have_text(["believed", "outranked", "outranked"])
    expect(tab.panel.locator(".claim").nth(1)).to_contain_text(re.compile("in Graz since.*Rules 3 to 5.*m8"))
    tab.panel.get_by_role("link", name="m2").click()
    expect(tab.panel).to_contain_text(re.compile("I live in Porto.*Read byrules"))
    tab.page.go_back()
    expect(tab.panel.locator(".claim")).to_have_count(3)
    tab.page.keyboard.press("Escape")
    expect(tab.link("Linz")).to_be_focused()
    tab.link("Ines.works_at").press("Enter")
    expect(tab.panel.locator("blockquote")).to_have_text(["Ines works with me at Quorra."])
    tab.as_of("2021")
    expect(tab.content.locator(".briefing")).to_contain_text("lives_in: Porto")

    tab.view("Timeline")
    held = tab.content.locator(".held .value")
    expect(held).to_have_text(["Porto", "technician", "Veltrix"])
    tab.page.get_by_role("slider").press("Home")
    expect(held).to_have_count(0)
    expect(tab.page.get_by_label("As of")).to_have_value(re.compile("^(2019|2020)-"))
    tab.page.get_by_role("button", name="Now").click()
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("works_")
    expect(held).to_have_text(["Quorra", "Quorra"])
    tab.link("Veltrix").click()
    tab.page.reload()
    expect(tab.panel.locator("b")).to_have_text(["Veltrix", "Quorra"])
    expect(tab.content.locator(".here .value")).to_have_text("Veltrix")

    tab.view("Entities")
    tab.page.get_by_role("link", name="Centre on Quorra").click()
    expect(tab.content.locator(".centre")).to_contain_text("Quorra")
    tab.page.get_by_role("link", name="Ines works_at Quorra").locator("text").first.click()
    expect(tab.panel).to_contain_text("Ines works with me")

    tab.view("Recall")
    tab.search("allergic peanuts")
    tab.link("beliefsince").click()
    expect(tab.panel).to_contain_text(re.compile("I am allergic to peanuts.*Rule 5"))
    tab.view("Ask")
    tab.search("Where did I live in 2023?")
    expect(tab.content.locator(".answer")).to_have_text("Graz")
    tab.link("Graz").click()
    expect(tab.panel.locator("blockquote").first).to_have_text("We have been in Graz since September.")
    tab.search("Who makes the QX210?")
    expect(tab.content).to_contain_text("There is no answer")
    tab.view("Failed records")
    expect(tab.content).to_contain_text("No record has failed")


def test_markup_is_shown_as_text_everywhere(serve, visit):
    server = serve(rules=True)
    said = {"subject": MARKUP, "id": MARKUP, "speaker": MARKUP, "text": f"Marked {MARKUP}"}
    claims = [{"key": "works_at", "value": MARKUP}, {"about": MARKUP, "key": "trip", "value": MARKUP, "kind": "event"}]
    server.submit([said | {"claims": claims}, said | {"id": "late", "time": FUTURE}], graph=MARKUP)
    tab = visit(server)

    def shows(region, words=MARKUP):
        expect(region).to_contain_text(words)
        assert tab.page.locator("body script, img:not(.brand img)").count() == 0

    tab.open()
    shows(tab.content, "no subjects yet")
    tab.page.get_by_label("Graph").select_option(MARKUP)
    shows(tab.content)
    tab.view("Failed records")
    shows(tab.content, "ahead of the clock")
    tab.link("late").click()
    shows(tab.panel)
    tab.link(MARKUP[:30]).click()
    shows(tab.page.get_by_role("heading", level=1))
    tab.link("trip").click()
    shows(tab.panel.locator(".claim"), f"{MARKUP}.trip {MARKUP}")
    tab.panel.get_by_role("link").click()
    shows(tab.panel.locator("dl"))
    for view in "Timeline", "Entities", "Failed records":
        tab.view(view)
        shows(tab.content)
    tab.view("Ask")
    tab.search("Where do I work?")
    shows(tab.content.locator(".answer"))
    tab.view("Recall")
    tab.search(f"Marked {MARKUP}")
    shows(tab.content, f"Marked {MARKUP}")


def test_what_is_large_is_cut_off_and_says_so(serve, visit):
    server = serve(rules=True)
    hub = {"about": "Depot", "about_type": "place", "value_type": "product", "many": True}
    claims = [hub | {"key": "stocks", "value": f"Part {n}"} for n in range(4998)]
    claims.append(hub | {"key": "uses", "value": "Crane"})
    batches = [{"text": f"Stock list {at}", "claims": claims[at : at + 100]} for at in range(0, 5000, 100)]
    server.submit(batches, shared=True)
    tab = visit(server, viewport={"width": 380, "height": 700}, color_scheme="dark")
    server.submit([{"subject": f"u{n}", "claims": []} for n in range(60)])
    tab.open()
    expect(tab.content).to_contain_text("50 subjects so far")
    tab.page.get_by_role("button", name="Look further").click()
    expect(tab.content.get_by_role("link", name="1 record")).to_have_count(60)
    tab.link("Shared space").click()
    expect(tab.content).to_contain_text("Beliefs 1 to 200 of 4,999")
    tab.link("Next").click()
    expect(tab.content).to_contain_text("Beliefs 201 to 400")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 380

    tab.view("Entities")
    expect(tab.content).to_contain_text(re.compile(r"40 of 5,000 entities.*\+4,960 more.*Crane"))
    expect(tab.content.locator(".node")).to_have_count(40)
    tab.search("part 7")
    tab.page.get_by_role("link", name="Depot stocks Part 7", exact=True).press("Enter")
    expect(tab.panel.locator("blockquote").first).to_have_text("Stock list 0")
    expect(tab.panel).to_contain_text("of 4,998 claims")

    tab.open(subject="u1", view="recall", q="Crane")
    tab.link("belief").click()
    tab.panel.get_by_role("link").click()
    expect(tab.panel).to_contain_text(re.compile("Record · Shared space.*Stock list 4900"))


def test_a_token_is_asked_for_and_kept_nowhere(serve, visit):
    server = serve(rules=True, serve__tokens__ops__secret=TOKEN)
    server.command("ingest", str(EXAMPLE))
    assert "default-src 'none'; script-src 'self';" in server.http.get("/").headers["content-security-policy"]
    tab = visit(server)
    field = tab.page.get_by_label("Token")
    tab.open(subject="u1")
    tab.enter(field, "not-the-token")
    expect(tab.page.get_by_role("alert")).to_contain_text("refused")
    tab.enter(field, TOKEN)
    expect(tab.content).to_contain_text("Linz")
    assert tab.refusals() == ["401 (Unauthorized)"] * 2
    assert TOKEN not in str([tab.page.url, tab.requests, tab.page.context.storage_state(), tab.page.content()])
    assert tab.page.evaluate("sessionStorage.length") == 0
    tab.page.get_by_role("button", name="Sign out").click()
    expect(field).to_be_focused()
    assert "Linz" not in tab.page.content()


def test_loading_and_errors_are_shown_and_can_be_retried(example, visit):
    tab, waiting = visit(example), []
    tab.page.route("**/v1/beliefs?*", lambda route: waiting.append(route), times=1)
    tab.open(subject="u1", view="timeline")
    # Playwright runs handlers only during one of its own calls.
    eventually(lambda: tab.page.title() and waiting)
    expect(tab.content).to_have_attribute("aria-busy", "true")
    waiting[0].fulfill(status=503, json={"detail": "the store does not answer"})
    expect(tab.page.get_by_role("alert")).to_contain_text("the store does not answer")
    tab.page.get_by_role("button", name="Try again").click()
    expect(tab.content).to_contain_text("Linz")
    tab.open(subject="nobody", record="gone")
    expect(tab.content).to_contain_text("Nothing is believed")
    expect(tab.panel).to_contain_text("No record here has this id")
    assert tab.refusals() == ["503 (Service Unavailable)", "404 (Not Found)"]
