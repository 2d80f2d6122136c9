"""A call that the client sends in several requests is still one call."""

import time

from polyseme import Client
from production.harness import Code, refusal
from support import serving


def test_an_error_counts_items_from_the_start_of_the_call(small_path):
    with serving(small_path) as client:
        error = refusal(client.embed, ["w1"] * 1500 + ["w" * 30_000])
    assert (error.code, error.field) == (Code.INVALID_ARGUMENT, "texts[1500]")
    assert str(error).startswith("texts[1500]: ")


def test_the_parts_share_the_timeout(small_path, monkeypatch):
    send = Client._send

    def slowly(*arguments):
        responses = send(*arguments)
        time.sleep(0.3)
        return responses

    with serving(small_path) as client:
        client.embed("w1")
        monkeypatch.setattr(Client, "_send", slowly)
        assert refusal(client.embed, [""] * 4000, timeout=0.5).code is Code.DEADLINE_EXCEEDED
