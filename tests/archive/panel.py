"""The panel in a real browser. Every click and key that she makes is counted."""

import re
from collections import Counter

from playwright.sync_api import expect

_COUNT_INPUTS = """for (const type of ['mousedown', 'keydown']) addEventListener(type, (event) => {
    if (!['Shift', 'Control'].includes(event.key)) (window.inputs ??= []).push(type);
}, true)"""
expect.set_options(timeout=90_000)


class Panel:
    def __init__(self, viewer, item):
        viewer.context.add_init_script(_COUNT_INPUTS)
        self.viewer, self.page, self.press = viewer, viewer.page, viewer.press
        self.root, self.dialog = map(viewer.page.locator, ("#nl-panel", ".nl-dialog"))
        viewer.open(item)
        self.root.wait_for()

    def inputs(self):
        """Since the page was loaded."""
        return Counter(self.page.evaluate("window.inputs ?? []"))

    def button(self, action):
        return self.page.locator(f':is(#nl-panel, .nl-dialog) [data-action="{action}"]')

    def click(self, action):
        self.button(action).click()

    def cards(self, state=None):
        return self.root.locator(".nl-card" + (f'[data-state="{state}"]' if state else ""))

    def figure(self, key):
        return self.root.locator(f'[data-figure="{key}"]')

    def value(self, key):
        return self.figure(key).locator("td").first

    def scored(self):
        """Until the scores on screen hold every edit."""
        self.root.locator('.nl-scores[aria-busy="false"]').wait_for()

    def says(self, text):
        expect(self.root).to_contain_text(text)

    def views_left(self):
        found = re.match(r"(\d+) of", self.root.locator(".nl-sweep-state").inner_text())
        return int(found[1]) if found else 0

    def sweep(self, views):
        """One key for each view, as soon as that is drawn."""
        for _ in range(views):
            self.root.locator(".nl-map[data-shown]").wait_for()
            self.press("Space")

    def sign_off(self):
        """The report, in the tab that it opens in."""
        with self.viewer.context.expect_page() as opened:
            self.click("sign-off")
        opened.value.wait_for_url("**/download*")
        return opened.value

    def column(self, key):
        return self.dialog.locator(f'td[data-column="{key}"]')
