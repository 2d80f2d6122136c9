"""`polyseme serve`."""

import argparse
import dataclasses
import logging
import os
import signal
import threading
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import whole_number
from polyseme_server.cli.output import printable
from polyseme_server.rpc.limits import Limits, flag


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "serve",
        help="serve spaces over gRPC",
        epilog="Each option can also be set in the environment: --max-k as POLYSEME_MAX_K.",
    )
    parser.add_argument(
        "spaces", metavar="SPACE_DIR", type=Path, nargs="*", help="default: the starter space"
    )
    _setting(parser, "--host", "127.0.0.1", "the address to listen on")
    _setting(parser, "--port", 50051, "0 picks a free one", type=whole_number(0, 65535))
    _setting(parser, "--workers", 1, "processes that answer calls", type=whole_number(1, 1024))
    limits = parser.add_argument_group("limits")
    for field in dataclasses.fields(Limits):
        meaning = field.metadata["help"]
        _setting(
            limits, flag(field.name), field.default, meaning, type=whole_number(1), metavar="N"
        )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from polyseme_server.rpc.server import Server, ServerSettings
    from polyseme_server.rpc.workers import Workers, join_address, reserve_port
    from polyseme_server.starter import starter_space

    set_up_logging()
    limits = {
        field.name: getattr(args, f"max_{field.name}") for field in dataclasses.fields(Limits)
    }
    reserve_port(args.host, args.port).close()  # Fails before the slow part, and says why.
    settings = ServerSettings(args.spaces or [starter_space()], Limits(**limits))
    server: Server | Workers
    if args.workers == 1:
        server = Server(settings, join_address(args.host, args.port))
    else:
        server = Workers(settings, args.host, args.port, args.workers, set_up_logging)

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    names = printable(", ".join(map(str, args.spaces))) or "the starter space"
    print(f"Serving {names} over gRPC at {join_address(args.host, server.port)}", flush=True)
    while not stop.wait(0.2):  # Python runs a handler only once this thread wakes.
        pass
    server.stop()


def set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("polyseme_server").setLevel(logging.INFO)


def _setting(
    parser: argparse._ActionsContainer, name: str, default: Any, meaning: str, **options: Any
) -> None:
    variable = "POLYSEME_" + name.removeprefix("--").replace("-", "_").upper()
    given = os.environ.get(variable, default)
    parser.add_argument(name, default=given, help=f"{meaning} (default: {default})", **options)
