"""A large JSON body, either way, holds up no other visitor."""

import asyncio
import threading

import grpc
import pytest
from aiohttp.test_utils import TestClient, TestServer
from google.protobuf import json_format

from polyseme_server.serving.access import Access
from polyseme_server.web.app import make_app
from polyseme_server.web.settings import GatewaySettings
from web.harness import WORDS


@pytest.mark.parametrize("conversion", ["Parse", "MessageToDict"])
def test_another_call_is_answered_during_a_conversion(small, monkeypatch, conversion):
    convert, entered, release = getattr(json_format, conversion), *(threading.Event() for _ in "ab")

    def held_at_first(*arguments, **options):
        if not entered.is_set():
            entered.set()
            assert release.wait(20), "nothing else was answered meanwhile"
        return convert(*arguments, **options)

    async def visit():
        services = ["polyseme.v1.PolysemeService"]
        settings = GatewaySettings(small.address, 0, services, Access(), [], 4 << 20)
        async with (
            grpc.aio.insecure_channel(small.address) as channel,
            TestClient(TestServer(make_app(settings, channel))) as http,
        ):
            large = asyncio.create_task(http.post(WORDS + "Vectors", json={"words": ["w1"] * 5000}))
            await asyncio.to_thread(entered.wait)
            assert (await http.post(WORDS + "Describe", json={})).status == 200
            release.set()
            assert (await (await large).text()).count('"w1"') == 5000

    monkeypatch.setattr(json_format, conversion, held_at_first)
    asyncio.run(visit())
