"""The page in headless Chromium, at a laptop's size."""

import contextlib
import re
import shutil
import time

import pytest

TIMEOUT = 480  # s; generous, since a first run compiles
LAPTOP = {"width": 1366, "height": 768}
_FLAGS = ["--disable-background-networking", "--disable-quic", "--enable-unsafe-swiftshader"]
_THREE_FRAMES = "async () => { for (const _ of '123') await new Promise(requestAnimationFrame) }"
_HAS_NODE = "name => !!window.__viserMutable?.nodeRefFromName[name]"
_PIXEL = """([name, point]) => {
    const {camera, canvas, nodeRefFromName} = window.__viserMutable, node = nodeRefFromName[name];
    node.updateWorldMatrix(true, false);
    const seen = node.localToWorld(camera.position.clone().set(...point)).project(camera);
    const box = canvas.getBoundingClientRect();
    return [box.x + box.width * (1 + seen.x) / 2, box.y + box.height * (1 - seen.y) / 2];
}"""


@contextlib.contextmanager
def chromium():
    pytest.importorskip("viser")
    playwright = pytest.importorskip("playwright.sync_api")
    found = [path for name in ("chromium", "chromium-browser") if (path := shutil.which(name))]
    if not found:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=found[0], args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def open_tab(browser, address, resolution=0.25):
    """`tab.strays` lists what it asked of any other server. A low resolution spares the CPU."""
    tab = browser.new_page(viewport=LAPTOP)
    tab.set_default_timeout(1000 * TIMEOUT)
    tab.strays = []
    origin, _, query = address.partition("/?")
    ours = origin, "data:", "blob:"
    tab.on(
        "request", lambda request: request.url.startswith(ours) or tab.strays.append(request.url)
    )
    tab.goto(f"{origin}/?fixedDpr={resolution}&{query}")
    return tab


def press(tab, label):
    tab.get_by_role("button", name=label).click()


def see(tab, text):
    tab.get_by_text(text).first.wait_for()


def banner_says(tab, text):
    tab.locator("#banner").get_by_text(text).wait_for()


def button_places(tab):
    return [button.bounding_box() for button in tab.get_by_role("button").all()]


def has_node(tab, name):
    """Whether the scene has a node of this name."""
    return tab.evaluate(_HAS_NODE, name)


def wait_for_node(tab, name):
    tab.wait_for_function(_HAS_NODE, arg=name)


def pixel_of(tab, node, point=(0, 0, 0)):
    """Where a point in a node's frame is on the screen, once it has come to rest there."""
    wait_for_node(tab, node)
    last = None
    while last != (last := [round(x) for x in tab.evaluate(_PIXEL, [node, [*map(float, point)]])]):
        tab.evaluate(_THREE_FRAMES)
    return last


def click_cloud(tab, point):
    tab.mouse.click(*pixel_of(tab, "/teaching/points", point))


def address_of(child):
    """Waits until the process has printed its page's address."""
    deadline = time.monotonic() + TIMEOUT
    while not (found := re.search(r"page is at (http://\S+)", child.output)):
        assert child.process.poll() is None and time.monotonic() < deadline, child.output
        time.sleep(0.05)
    return found[1]
