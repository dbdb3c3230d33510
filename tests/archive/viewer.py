"""HistomicsUI in a real browser, driven as a person would."""

import shutil

_FLAGS = [
    "--disable-gpu-compositing",  # With no GPU, that would take most of the time.
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_MAP = """
    const node = document.querySelector('.h-image-view-container .geojs-layer')
        .closest('.geojs-map');
    const map = node['data-geojs-map'] || window.jQuery(node).data('data-geojs-map');
"""
_TO_PAGE = f"""([x, y]) => {{ {_MAP}
    const point = map.gcsToDisplay({{x, y}}), corner = node.getBoundingClientRect();
    return [point.x + corner.left, point.y + corner.top];
}}"""
_HAS_POLYGONS = f"""() => {{ {_MAP}
    const features = map.layers().flatMap(layer => layer.features ? layer.features() : []);
    return features.some(feature => feature.featureType === 'polygon' && feature.data().length);
}}"""


class Viewer:
    def __init__(self, playwright, stack):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        self.url = f"{stack.url}/histomics"
        self.page = page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.set_default_timeout(60_000)
        page.goto(self.url)
        page.click("a.g-login")
        page.wait_for_selector("#g-login:focus")
        page.fill("#g-login", "admin")
        page.fill("#g-password", stack.password)
        page.click("#g-login-button")
        page.wait_for_selector(".h-user-dropdown-link")
        page.wait_for_selector(".modal-backdrop", state="detached")

    def open(self, item, bounds=None):
        """HistomicsUI 1.8 knows a folder's groups and hotkeys only from the page's second load."""
        view = "&bounds=" + ",".join(str(round(n)) for n in (*bounds, 0)) if bounds else ""
        for _ in range(2):
            self.page.goto("about:blank")
            self.page.goto(f"{self.url}#?image={item['_id']}{view}")
            self.page.wait_for_selector(".h-image-view-container .geojs-layer")
            self.page.wait_for_selector(".h-create-annotation", state="attached")
            self.page.wait_for_timeout(1000)

    def choose(self, task):
        self.page.click(".h-analyses-dropdown-link")
        self.page.click('.h-analyses-dropdown a[data-name="nephroloop"]')
        self.page.click('.h-analyses-dropdown a:text-is("latest")')
        self.page.click(f'.h-analysis-item[data-cli="{task}"]')
        self.page.wait_for_function('document.querySelector("#slide")?.value')

    def submit(self):
        with self.page.expect_response("**/run") as response:
            self.page.click(".s-info-panel-submit")
        return response.value.json()

    def await_polygons(self):
        """Until the map itself has drawn some."""
        self.page.wait_for_function(_HAS_POLYGONS, polling=50)

    def edit(self, group):
        """The last annotation in the list, which is the latest round."""
        if self.page.is_visible(".s-close-panel-group"):
            self.page.click(".s-close-panel-group")
        panel = self.page.locator(f'.h-annotation-group[data-group-name="{group}"]')
        panel.locator(".h-annotation-group-name").click()
        panel.locator(".h-annotation-name").last.click()
        self.page.wait_for_selector(".h-element")

    def click(self, x, y, **options):
        """At a pixel of the slide."""
        place = self.page.evaluate(_TO_PAGE, [x, y])
        self.page.mouse.move(*place, steps=2)
        self.page.wait_for_timeout(400)
        self.page.mouse.click(*place, **options)
        self.page.wait_for_timeout(400)

    def drag(self, start, end):
        self.page.mouse.move(*self.page.evaluate(_TO_PAGE, list(start)), steps=3)
        self.page.wait_for_timeout(400)
        self.page.mouse.down()
        self.page.mouse.move(*self.page.evaluate(_TO_PAGE, list(end)), steps=6)
        self.page.wait_for_timeout(300)
        self.page.mouse.up()
        self.page.wait_for_timeout(300)

    def reclassify(self, x, y, group):
        self.click(x, y, button="right")
        self.page.click(f'.h-set-group[data-group="{group}"]')

    def delete(self, x, y):
        self.click(x, y, button="right")
        self.page.click(".h-remove-elements")

    def toggle(self, tool):
        self.page.click(f'.h-draw[data-type="{tool}"]')

    def press(self, key):
        self.page.keyboard.press(key)

    def eventually(self, condition):
        """The viewer saves by itself, a moment after an edit."""
        for _ in range(100):
            if condition():
                return True
            self.page.wait_for_timeout(200)
        return False
