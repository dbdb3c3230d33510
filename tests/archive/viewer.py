"""HistomicsUI in a real browser, driven as a hurried person would: no pauses, no preparation."""

import os
import re
import shutil
import time

import shapely

# The shell is the same engine, without the window that Chromium would build for every profile.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
# With no GPU, drawing takes most of a test's time. Mesa needs under half of SwiftShader's, which
# takes over where Mesa is not installed.
_FLAGS = [
    "--disable-gpu-compositing",
    "--enable-gpu",
    "--enable-unsafe-swiftshader",
    "--ignore-gpu-blocklist",
    "--use-angle=gl-egl",
    "--use-gl=angle",
    "--webgl-antialiasing-mode=none",
    "--webgl-msaa-sample-count=0",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PATIENCE_SECONDS = 90
_MAP = "window.geo?.jQuery('.h-image-view-container').data('data-geojs-map')"
_TO_PAGE = f"""([x, y]) => {{
    const point = {_MAP}.gcsToDisplay({{x, y}}), corner = {_MAP}.node()[0].getBoundingClientRect();
    return [point.x + corner.left, point.y + corner.top];
}}"""
_DRAWN = f"""({_MAP}?.layers() ?? []).flatMap(layer => layer.features?.() ?? [])
    .filter(feature => ['polygon', 'marker', 'point'].includes(feature.featureType))
    .flatMap(feature => feature.data()).map(datum => datum.properties)
    .filter(properties => properties?.element && properties.annotation !== 'selected')"""
_SLIDE = """async () => (await import(
    document.querySelector('script[src$="viewer/index.js"]').src)).currentSlide()"""
# GeoJS takes in one move of the mouse in 30 ms, and acts on it in the next frame.
_NEXT_MOVE = "new Promise(done => setTimeout(() => requestAnimationFrame(done), 35))"
_CHANGE_TABS = """() => ['hidden', 'visible'].forEach(value => {
    Object.defineProperty(document, 'visibilityState', {value, configurable: true});
    document.dispatchEvent(new Event('visibilitychange'));
})"""


def launch(playwright):
    environment = os.environ | {"EGL_PLATFORM": "surfaceless"}
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS, env=environment)


def place_of(link):
    edges = re.search(r"bounds=([^&]+)", link.get_attribute("href"))[1].split(",")
    return shapely.box(*map(float, edges[:4]))


class Viewer:
    """One tab, in a browser profile that has never seen the archive."""

    def __init__(self, browser, url, token):
        self.url, self.errors = f"{url}/histomics", []
        self.context = browser.new_context(viewport={"width": 1280, "height": 720})
        self.context.set_default_timeout(1000 * _PATIENCE_SECONDS)
        if token:
            self.context.add_cookies([{"name": "girderToken", "value": token, "url": url}])
            self.context.add_init_script(f"try {{localStorage.girderToken = {token!r}}} catch {{}}")
        self.context.on("weberror", lambda error: self.errors.append(error.error.stack))
        self.page = self.context.new_page()

    def open(self, item, bounds=None):
        view = "&bounds=" + ",".join(str(round(n)) for n in (*bounds, 0)) if bounds else ""
        self.page.goto(f"{self.url}#?image={item['_id']}{view}")
        self.await_slide()
        return self

    def without_panel(self):
        """For a test of saving alone, which then starts no job after each edit."""
        empty = {"body": "", "content_type": "text/javascript"}
        self.context.route("**/panel/index.js", lambda route: route.fulfill(**empty))
        return self

    def await_slide(self):
        self.page.wait_for_selector(".h-show-all-annotations", state="attached")
        if self.page.locator('script[src$="viewer/index.js"]').count():
            self.page.wait_for_selector(".nl-sketches", state="attached")

    def with_slide(self, function, argument=None):
        """Call a JavaScript function with what the panel is given, and the argument."""
        script = f"async (argument) => ({function})(await ({_SLIDE})(), argument)"
        return self.page.evaluate(script, argument)

    def drawn(self):
        """The elements that the map itself holds."""
        return self.page.evaluate(
            f"{_DRAWN}.map(({{element: {{annotation, ...element}}}}) => element)"
        )

    def await_drawn(self, count=None):
        """Until the map has that many shapes, or any."""
        test = "> 0" if count is None else f"=== {count}"
        self.page.wait_for_function(f"{_DRAWN}.length {test}", polling=50)

    def shows(self, link):
        """Whether the link's place fills the view, and is marked."""
        place, view = place_of(link), self.with_slide("({viewer}) => viewer.view()")
        seen = shapely.box(*(view[side] for side in ("left", "top", "right", "bottom")))
        marks = self.page.get_attribute(".nl-sketches", "data-sketches") or ""
        return seen.contains(place) and seen.area < 4 * place.area and "link" in marks

    def saved(self):
        self.with_slide("({editing}) => editing.whenSaved()")

    def eventually(self, read, expected=True):
        """Wait until `read()` gives that. By default, anything true."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (value := bool(read()) if expected is True else read()) != expected:
            assert time.monotonic() < deadline, f"{value} is not {expected}"
            self.page.wait_for_timeout(100)

    def change_tabs(self):
        """What the browser tells the page when she looks at another tab and comes back."""
        self.page.evaluate(_CHANGE_TABS)

    def choose(self, task):
        self.page.click(".h-analyses-dropdown-link")
        self.page.click('.h-analyses-dropdown a[data-name="nephroloop"]')
        self.page.click('.h-analyses-dropdown a:text-is("latest")')
        self.page.click(f'.h-analysis-item[data-cli="{task}"]')
        self.page.wait_for_function('document.querySelector("#slide")?.value')

    def submit(self):
        with self.page.expect_response(lambda reply: reply.url.endswith("/run")) as response:
            self.page.click(".s-info-panel-submit")
        return response.value.json()

    def select(self, group=None):
        """Open an annotation with that group, or any, for the viewer's drawing tools."""
        groups = ".h-annotation-group" + (f'[data-group-name="{group}"]' if group else "")
        if not group and self.page.is_visible("#h-draw-panel"):
            return
        panel = self.page.locator(groups).first
        if "h-group-collapsed" in panel.get_attribute("class"):
            panel.locator(".h-annotation-group-name").click()
        panel.locator(".h-annotation-name").last.click()
        self.page.wait_for_selector(".h-element", state="attached")

    def toggle(self, tool):
        self.page.click(f'.h-draw[data-type="{tool}"]')

    def press(self, key):
        self.page.keyboard.press(key)

    def on_page(self, x, y):
        """Where a pixel of the slide is."""
        return self.page.evaluate(_TO_PAGE, [x, y])

    def click(self, x, y, **options):
        self.page.mouse.click(*self.on_page(x, y), **options)

    def hover(self, x, y):
        for steps in (4, 1):
            self.page.mouse.move(*self.on_page(x, y), steps=steps)
            self.page.evaluate(_NEXT_MOVE)

    def drag(self, start, end):
        for place, button in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.hover(*place)
            button()

    def menu(self, x, y):
        self.click(x, y, button="right")
        (menu := self.page.locator("#h-annotation-context-menu")).wait_for()
        return menu

    def reclassify(self, x, y, group):
        self.menu(x, y).locator(f'.h-set-group[data-group="{group}"]').click()

    def delete(self, x, y):
        self.menu(x, y).locator(".h-remove-elements").click()

    def reshape(self, x, y, vertex, to):
        """Drag a vertex of the shape there, and stay in that mode."""
        self.menu(x, y).locator(".h-edit-shape").click()
        self.drag(vertex, to)
