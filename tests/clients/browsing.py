"""A browser tab on the inspection page, which notes whatever must never happen in it."""

from urllib.parse import urlencode

from playwright.sync_api import Locator, Page, expect


class Tab:
    def __init__(self, page: Page, origin: str) -> None:
        self.page, self.origin = page, origin
        self.errors: list[str] = []
        self.requests: list[str] = []
        self.content, self.panel = page.locator("#content"), page.get_by_role("complementary")
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: (self.errors.append("a script ran"), dialog.dismiss()))
        page.context.on("request", lambda request: self.requests.append(request.url))

    def open(self, **state: str) -> None:
        self.page.goto(f"{self.origin}/#{urlencode(state)}")

    def view(self, name: str) -> None:
        link = self.page.get_by_role("navigation").get_by_role("link", name=name)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    def search(self, words: str) -> None:
        self.enter(self.page.get_by_role("searchbox"), words)

    def as_of(self, time: str) -> None:
        self.enter(self.page.get_by_label("As of"), time)

    def enter(self, field: Locator, words: str) -> None:
        field.fill(words)
        field.press("Enter")

    def link(self, words: str) -> Locator:
        return self.content.locator("a").filter(has_text=words).first

    def refusals(self) -> list[str]:
        """Takes the statuses that the browser logged, which a test that provokes them must account for."""
        errors, self.errors = self.errors, []
        return [
            error.removeprefix("Failed to load resource: the server responded with a status of ") for error in errors
        ]
