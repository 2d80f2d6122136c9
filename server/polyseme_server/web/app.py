"""The gateway's routes."""

import json
from pathlib import Path

import grpc
from aiohttp import web
from google.protobuf import descriptor_pool

import polyseme  # noqa: F401  Its stubs put our services in the descriptor pool.
from polyseme_server.errors import quoted
from polyseme_server.web.failures import failure
from polyseme_server.web.guard import add_security_headers, refuse_foreigners
from polyseme_server.web.relay import Relay
from polyseme_server.web.settings import GatewaySettings

_STATIC = Path(__file__).parent / "static"
_WORD_SETS = Path(__file__).parents[1] / "starter" / "word_sets.json"
_JSON_GROWTH = 4  # A request may be this many times larger as JSON than as protobuf.


def make_app(settings: GatewaySettings, channel: grpc.aio.Channel) -> web.Application:
    access, pool = settings.access, descriptor_pool.Default()
    relays = [
        Relay(method, channel, access.keys)
        for name in settings.services
        for method in pool.FindServiceByName(name).methods
    ]
    # Anyone who may load the page can read these, with or without a key.
    facts = {
        "grpcPort": settings.grpc_port,
        "needsKey": bool(access.keys),
        "tls": access.tls is not None,
        "needsCertificate": bool(access.tls and access.tls.client_ca),
        "readOnly": access.read_only,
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

    app = web.Application(
        middlewares=[refuse_foreigners(settings.allowed_hosts)],
        client_max_size=_JSON_GROWTH * settings.message_bytes,
    )
    app.on_response_prepare.append(add_security_headers)
    app.add_routes(
        [
            web.get("/", page),
            web.get("/explorer.json", page_facts),
            web.static("/static", _STATIC),
            *(web.post(relay.path, relay.handle) for relay in relays),
            web.post("/{service}/{method}", no_such_method),
        ]
    )
    return app
