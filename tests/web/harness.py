"""A real `polyseme serve`, reached over HTTP and through a browser."""

import json
import re
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode

from support import serve_command

WORDS = "/polyseme.v1.PolysemeService/"

# Each would run or break something if it were taken for markup, Python or shell.
SCRIPT = "<script>window.hacked=1</script>"
IMAGE = "<img/src=x/onerror=window.hacked=1>"
QUOTES = "it's\"$(touch${IFS}hacked)`id`\\!é𝔸"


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


def visit(page, site, view, **values):
    page.goto("about:blank")
    page.goto(f"{site.url}/#/{view}?{urlencode(values)}")
    page.wait_for_selector("main h1, main .notice")
    settle(page)


def settle(page):
    page.wait_for_selector("[aria-busy]", state="detached")


def word_lists(page):
    """The words of each ranking on show."""
    settle(page)
    return [found.locator(".word").all_text_contents() for found in page.locator("ol.words").all()]
