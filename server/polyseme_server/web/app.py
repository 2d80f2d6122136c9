"""The gateway's routes, and its loop."""

import asyncio
import json
import socket
from pathlib import Path

import grpc
from aiohttp import web
from google.protobuf import descriptor_pool

import polyseme  # noqa: F401  Its stubs put our services in the descriptor pool.
from polyseme_server.compute.child import UntilStopped
from polyseme_server.errors import quoted
from polyseme_server.web.bodies import BodyReader
from polyseme_server.web.failures import failure
from polyseme_server.web.guard import add_security_headers, refuse_foreigners
from polyseme_server.web.relay import Relay
from polyseme_server.web.settings import GatewaySettings
from polyseme_server.web.typed import read_value, read_words, text_route
from polyseme_server.web.uploads import Uploads

_STATIC = Path(__file__).parent / "static"
_WORD_SETS = Path(__file__).parents[1] / "starter" / "word_sets.json"
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),  # The server has the limit.
    ("grpc.http2.bdp_probe", 0),  # Or it would take in megabytes of each stream that is not read.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def serve(settings: GatewaySettings, listener: socket.socket, until_stopped: UntilStopped) -> None:
    tls = settings.access.tls.ssl_context() if settings.access.tls else None

    async def run() -> None:
        async with grpc.aio.insecure_channel(settings.target, _CHANNEL_OPTIONS) as channel:
            runner = web.AppRunner(
                make_app(settings, channel),
                access_log=None,
                handler_cancellation=True,
                shutdown_timeout=1,
            )
            await runner.setup()
            await web.SockSite(runner, listener, ssl_context=tls).start()
            await asyncio.to_thread(until_stopped)
            await runner.cleanup()

    asyncio.run(run())


def make_app(settings: GatewaySettings, channel: grpc.aio.Channel) -> web.Application:
    access, pool = settings.access, descriptor_pool.Default()
    bodies = BodyReader(settings.message_bytes)
    relays = [
        Relay(method, channel, access.keys, bodies)
        for name in settings.services
        for method in pool.FindServiceByName(name).methods
        if not method.client_streaming
    ]
    # Anyone who may load the page can read these, with or without a key.
    facts = {
        "grpcPort": settings.grpc_port,
        "needsKey": bool(access.keys),
        "tls": access.tls is not None,
        "needsCertificate": bool(access.tls and access.tls.client_ca),
        "readOnly": access.read_only,
        "createsSpaces": settings.creates_spaces and not access.read_only,
        "givenSpaces": settings.given_spaces,
        "paths": {relay.path.rpartition("/")[2]: relay.path for relay in relays},
        "wordSets": json.loads(_WORD_SETS.read_bytes()),
    }

    async def page(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def page_facts(_: web.Request) -> web.StreamResponse:
        return web.json_response(facts)

    async def no_such_method(request: web.Request) -> web.StreamResponse:
        reason = f"there is no method {quoted(request.path)}; paths are like {relays[0].path}"
        return failure(grpc.StatusCode.UNIMPLEMENTED, reason, 404)

    app = web.Application(middlewares=[refuse_foreigners(settings.allowed_hosts)])
    app.on_response_prepare.append(add_security_headers)
    app.add_routes(
        [
            web.get("/", page),
            web.get("/explorer.json", page_facts),
            web.static("/static", _STATIC),
            web.post("/records", Uploads(access).handle),
            web.post("/words", text_route(access, read_words)),
            web.post("/value", text_route(access, read_value)),
            *(web.post(relay.path, relay.handle) for relay in relays),
            web.post("/{service}/{method}", no_such_method),
        ]
    )
    return app
