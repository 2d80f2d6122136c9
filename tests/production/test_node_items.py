"""The Node.js example that starts from an empty server, and the page that shows it."""

import os
import re
import subprocess

from polyseme import Client
from polyseme_server.serving.access import Access, Keys
from production.harness import ROOT, missing, program
from support import serving

EXAMPLE = ROOT / "examples/node/items.js"
PAGE = (ROOT / "docs/languages.md").read_text(encoding="utf-8")


def test_it_creates_upserts_filters_and_searches(tmp_path):
    if not (EXAMPLE.parent / "node_modules").exists():
        missing("the Node.js example's @grpc/grpc-js")
    with (
        serving(data=tmp_path, access=Access(Keys([], ["an-admin"]))) as keyless,
        Client(keyless.address, api_key="an-admin") as client,
    ):
        command = [program("node"), EXAMPLE, client.address]
        environment = os.environ | {"POLYSEME_API_KEY": "an-admin"}
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.stdout == "stool 0.70 35\nlamp 0.10 15\n", result.stderr
        assert result.returncode == 0 and result.stdout in PAGE
        assert client.list_spaces() == []


def test_the_page_shows_the_examples_own_lines():
    (shown,) = re.findall(r"```js\n(.*?)```", PAGE, re.DOTALL)
    lines = iter(map(str.strip, EXAMPLE.read_text(encoding="utf-8").splitlines()))
    assert all(line.strip() in lines for line in shown.splitlines() if line)
