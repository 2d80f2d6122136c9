"""The gateway, against the gRPC client's answers."""

import json
import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from polyseme_server.api.services import SERVICES
from production.harness import ROOT, eventually, metric, metrics_url, program
from web.harness import WORDS, serve_site

APPLE = {"space": "starter", "query": {"positive": [{"word": "apple"}], "k": 5}}


def test_json_gives_the_answer_of_grpc(site, client):
    query = APPLE["query"] | {"context": {"text": "a new phone"}, "max_rank": 20_000}
    reply = site.fetch(WORDS + "Neighbors", APPLE | {"query": query}).json()
    expected = client.neighbors("apple", 5, "a new phone", max_rank=20_000)
    found = reply["result"]["neighbors"]
    assert [item["word"] for item in found] == expected.words
    assert [item["score"] for item in found] == pytest.approx([item.score for item in expected])
    assert reply["spaceVersion"] == expected.space_version
    assert reply["result"]["skippedWords"] == []


def test_every_method_reaches_its_handler(site):
    for service in SERVICES:
        for method in service.descriptor.methods:
            if method.client_streaming or "space" not in method.input_type.fields_by_name:
                continue
            path = f"/{service.descriptor.full_name}/{method.name}"
            message = site.fetch(path, {"space": "absent"}).json()["message"]
            assert "unknown space 'absent'" in message or "required" in message, path


def test_a_stream_is_one_message_a_line(site, client):
    words = client.top_words(0, k=1000).words
    reply = site.fetch(WORDS + "Vectors", {"space": "starter", "words": words})
    messages = [json.loads(line) for line in reply.body.splitlines()]
    vectors = [vector for message in messages for vector in message["vectors"]]
    assert len(messages) > 1
    assert [vector["word"] for vector in vectors] == words
    assert vectors[-1]["values"] == pytest.approx(client.vectors(words[-1:])[0])


def test_a_stream_that_fails_midway_ends_with_its_error(small_path):
    queries = [{"positive": [{"word": "w1"}], "k": k} for k in (30, 290)]
    with serve_site(small_path, "--max-message-bytes", 2000) as site:
        reply = site.fetch(WORDS + "NeighborsBatch", {"queries": queries})
    first, last = map(json.loads, reply.body.splitlines())
    assert len(first["results"][0]["neighbors"]) == 30
    assert "--max-message-bytes" in last["error"]["message"]


def test_hanging_up_cancels_the_call(site):
    queries = [APPLE["query"] | {"k": 500}] * 2000
    with closing(HTTPConnection("127.0.0.1", site.port)) as connection:
        body = json.dumps({"space": "starter", "queries": queries})
        connection.request(
            "POST", WORDS + "NeighborsBatch", body, {"Content-Type": "application/json"}
        )
        with connection.getresponse() as response:
            assert response.status == 200
    url = metrics_url(site)
    eventually(
        lambda: metric(url, "polyseme_calls_total", method="NeighborsBatch", code="CANCELLED")
    )


def test_an_error_keeps_its_code_and_details(site):
    reply = site.fetch(WORDS + "Vectors", {"space": "starter", "words": ["bananna"]})
    violation, info = reply.json()["details"]
    assert (reply.status, reply.json()["code"]) == (404, "NOT_FOUND")
    assert violation["fieldViolations"][0]["field"] == "words"
    assert info["metadata"]["suggestion0"] == "banana"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "JSON"),
        (b"[]", 400, "JSON object"),
        (b"\xff", 400, "utf-8"),
        (b'{"space": "\\ud800"}', 400, "surrogate"),
        (b'{"query": ' * 5000, 400, "recursion"),
        ({"qeury": {}}, 400, "qeury"),
        ({"query": {"k": "many"}}, 400, "many"),
        ({"query": {"k": 1e30}}, 400, "k"),
        (APPLE | {"query": APPLE["query"] | {"k": 10_001}}, 400, "--max-k"),
        (b" " * (16 * 2**20 + 1), 413, "--max-message-bytes"),
        (b'{"query": [' + b"[]," * 2**20 + b"[]]}", 413, "values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_its_cause(site, body, status, cause):
    reply = site.fetch(WORDS + "Neighbors", body)
    assert (reply.status, reply.json()["code"]) == (status, "INVALID_ARGUMENT")
    assert cause in reply.json()["message"]


def test_an_unknown_method_is_told_the_form_of_a_path(site):
    reply = site.fetch(WORDS + "Neighbours", {})
    assert reply.status == 404
    assert WORDS in reply.json()["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "b.test:8051", "Origin": "https://b.test:8051"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test", "Origin": "http://localhost.other.test"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(site, headers, status):
    assert site.fetch(WORDS + "Neighbors", APPLE, headers).status == status
    assert site.fetch("/", None, headers).status == status


def test_neither_a_form_nor_a_link_can_call(site):
    assert site.fetch(WORDS + "Neighbors", APPLE, {"Content-Type": "text/plain"}).status == 415
    assert site.fetch(WORDS + "Neighbors").status == 405


def test_only_the_pages_files_are_served_and_all_with_a_policy(site):
    statuses = {"/": 200, "/static/js/main.js": 200, "/static/../app.py": 404, "/static/js/": 403}
    for path, status in statuses.items():
        reply = site.fetch(path)
        assert reply.status == status, path
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_the_manuals_curl_example_runs(starter_path, starter):
    manual = (ROOT / "docs/explorer.md").read_text(encoding="utf-8")
    example = re.search(r"```sh\ncurl (.*?)```", manual, re.DOTALL)[1]
    with serve_site(starter_path) as site:
        arguments = example.replace("http://127.0.0.1:8051", site.url)
        output = subprocess.check_output(f"{program('curl')} --noproxy '*' {arguments}", shell=True)
    words = [item["word"] for item in json.loads(output)["result"]["neighbors"]]
    assert words == starter.neighbors("apple", 3, "a new phone").words
