"""The built site, in a real browser with no network. Run `make book` first."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
SOURCES = [*ROOT.glob("book/*.md"), *ROOT.glob("notebooks/*.ipynb")]
PAGES = sorted(path.relative_to(ROOT).with_suffix(".html").as_posix() for path in SOURCES)
PHONE = {"width": 390, "height": 800}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not (program and (SITE / "index.html").exists()):
        (pytest.fail if os.getenv("CI") else pytest.skip)("this needs `make book` and Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(browser, address):
    """A page that blocks the network, and fails its test if anything does not load."""
    page, faults = browser.new_page(base_url=address), []
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.on("requestfailed", lambda r: r.url.startswith(address) or faults.append(r.url))
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    page.close()
    # Jupyter Book writes the settings of Thebe, which this site does not use, into a page twice.
    assert [fault for fault in faults if "THEBE_JS_URL" not in fault] == []


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_whole(page, address, name):
    page.set_viewport_size(PHONE)
    page.goto(name)
    page.evaluate("window.MathJax?.startup?.promise.then(() => true)")
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.locator('article mjx-container [style*="color: red"]').count() == 0
    prose = page.locator("article p").all_text_contents()
    assert [text for text in prose if "$" in text or ":::" in text] == []
    images = page.locator("article img").evaluate_all("a => a.map(i => [i.naturalWidth, i.alt])")
    assert all(width > 0 and " " in alt for width, alt in images)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    for link in set(page.locator("a[href]").evaluate_all("links => links.map(a => a.href)")):
        if link.startswith(address):
            target, anchor = SITE / unquote(urlsplit(link).path[1:]), urlsplit(link).fragment
            assert target.is_file(), link
            assert not anchor or f'id="{unquote(anchor)}"' in target.read_text("utf-8"), link


def test_search_finds_a_chapter(page):
    page.goto("search.html?q=Kolmogorov")
    expect(page.locator("#search-results")).to_contain_text(
        "The shape of the error", timeout=30_000
    )


def test_the_phone_menu_opens_and_leads_to_a_chapter(page):
    page.set_viewport_size(PHONE)
    page.goto("book/index.html")
    link = page.locator(".bd-sidebar-primary").get_by_text("Removing the bias")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Removing the bias")


@pytest.mark.parametrize("name", ["01-quickstart", "06-normal-approximation", "07-coverage"])
def test_the_slider_moves(page, name):
    page.goto(f"notebooks/{name}.html")
    shown = page.locator(".slider img:visible")
    first = shown.get_attribute("src")
    page.locator(".slider input").press("ArrowRight")
    assert shown.count() == 1 and shown.get_attribute("src") != first
