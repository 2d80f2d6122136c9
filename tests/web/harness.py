"""A real `polyseme serve`, reached over HTTP and through a browser."""

import json
import re
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode

import pytest

from support import serve_command

WORDS = "/polyseme.v1.PolysemeService/"

# Each would run or break something if it were taken for markup, Python or shell.
SCRIPT = "<script>window.hacked=1</script>"
IMAGE = "<img/src=x/onerror=window.hacked=1>"
QUOTES = "it's\"$(touch${IFS}hacked)`id`\\!é𝔸"

SERIAL = 9_223_372_036_854_775_700  # As floats, all of the serials are one number.
PRODUCTS = {
    f"sku-{number}": {
        "title": f"{['Steel', 'Wooden', 'Glass'][number % 3]} {thing} {number}",
        "text": f"A {thing} for every day. " + "It is made to last. " * 70 + f"End of {number}.",
        "brand": ["Acme", "Birch", "Cobalt"][number % 5 % 3],
        "price": number + 0.5,
        "serial": SERIAL + 2 * number,
        "sale": number % 2 == 0,
        "size": {"width": number % 7},
        "color": ["red", "blue"][number % 4 // 2],
        "origin": "far away " * 12 + "indeed",
        "weight": 3,
        "zip": ["01234", "1234", "10115"][number % 3],
        "added": f"{number % 28 + 1} {['January', 'April'][number % 2]} 2024",
        "cost": f"${number * 25:,}.00",
    }
    for number, thing in enumerate(["keyboard", "kettle", "lamp", "table"] * 25)
}

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Site:
    url: str
    address: str  # of gRPC
    process: object

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def fetch(self, path, body=None, headers=None, tls=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        request = urllib.request.Request(self.url + path, data, headers)
        direct = urllib.request.ProxyHandler({})
        opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=tls))
        try:
            response = opener.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Reply(response.status, response.headers, response.read())


@contextmanager
def serve_site(*arguments, **options):
    with serve_command(*arguments, **options) as served:
        announced = re.fullmatch(r"Explore it at (\S+)/\n", served.process.stdout.readline())
        yield Site(announced[1], served.address, served.process)


def visit(page, site, view, /, **values):
    page.goto("about:blank")
    page.goto(f"{site.url}/#/{view}?{urlencode(values)}")
    page.wait_for_selector("main h1, main .notice")
    settle(page)


def settle(page):
    page.wait_for_selector("[aria-busy]", state="detached")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()
    settle(page)


def expect(locator):
    from playwright.sync_api import expect  # It may not be installed.

    return expect(locator)


def fill(page, label, text):
    page.get_by_label(label, exact=True).and_(page.locator("input, textarea")).fill(text)


def add_filter(page, field, comparison, value):
    page.get_by_label("Field", exact=True).select_option(field)
    page.get_by_label("Comparison").select_option(label=comparison)
    fill(page, "Value", value)
    press(page, "Add filter")


def add_field(page, name, text):
    fill(page, "New field", name)
    press(page, "Add field")
    page.keyboard.insert_text(text)


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def texts(page, selector):
    settle(page)
    return page.locator(selector).all_text_contents()


def hit_ids(page):
    settle(page)
    return page.locator(".hits li").evaluate_all("hits => hits.map(hit => hit.dataset.id)")


def word_lists(page):
    """The words of each ranking on show."""
    settle(page)
    return [found.locator(".word").all_text_contents() for found in page.locator("ol.words").all()]
