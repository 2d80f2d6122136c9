"""The gateway process. Its settings come on standard input, and it stops when that closes."""

import asyncio
import logging
import os
import pickle
import socket
import sys

import grpc
from aiohttp import web

from polyseme_server.rpc.logs import set_up_logging
from polyseme_server.web.app import make_app
from polyseme_server.web.settings import GatewaySettings

_NICENESS = 10  # Where cores are short, gRPC calls go first.
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),  # The server has the limit.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


async def serve(settings: GatewaySettings, listener: socket.socket) -> None:
    tls = settings.access.tls
    async with grpc.aio.insecure_channel(settings.target, _CHANNEL_OPTIONS) as channel:
        app = make_app(settings, channel)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=tls.ssl_context() if tls else None).start()
        await asyncio.to_thread(sys.stdin.buffer.read)
        await runner.cleanup()


def main() -> None:
    os.nice(_NICENESS)
    settings: GatewaySettings = pickle.load(sys.stdin.buffer)
    set_up_logging()  # Never at the debug level, where an error could quote a header with a key.
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # It warns of every visitor's hang-up.
    asyncio.run(serve(settings, socket.socket(fileno=int(sys.argv[1]))))


if __name__ == "__main__":
    main()
