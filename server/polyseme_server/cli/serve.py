"""`polyseme serve`."""

import argparse
import dataclasses
import functools
import logging
import os
import resource
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from polyseme_server.api.limits import Limits
from polyseme_server.cli.arguments import whole_number
from polyseme_server.cli.connect import CONTEXT_MODEL
from polyseme_server.cli.output import printable
from polyseme_server.cli.serve_http import (
    add_http_settings,
    page_address,
    private_socket,
    serve_http,
)
from polyseme_server.cli.settings import add_access_settings, add_setting, one_of, read_access
from polyseme_server.errors import UserError
from polyseme_server.options import option
from polyseme_server.serving.access import Access, is_loopback
from polyseme_server.serving.addresses import join_address, reserve_port, resolve_host
from polyseme_server.serving.logs import LEVELS, set_up_logging
from polyseme_server.serving.memory import use_one_heap
from polyseme_server.web.gateway import listen

if TYPE_CHECKING:
    from polyseme_server.serving.server import ServerSettings

_log = logging.getLogger(__name__)


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "serve",
        help="serve spaces over gRPC, with a page to explore them",
        epilog="Each option can also be set in the environment: --max-k as POLYSEME_MAX_K.",
        allow_abbrev=False,  # Otherwise `--api-key SECRET` would pass for --api-key-file.
    )
    parser.add_argument(
        "spaces",
        metavar="SPACE_DIR",
        type=Path,
        nargs="*",
        help="default, without --data: the starter space",
    )
    add = functools.partial(add_setting, parser)
    port = {"type": whole_number(0, 65535), "metavar": "PORT"}
    seconds = {"type": whole_number(0, 86_400), "metavar": "N"}
    meaning = "also serve the spaces in this folder, where callers may create and delete them"
    add("--data", None, meaning, type=Path, metavar="DIR")
    add("--host", "127.0.0.1", "the address to listen on")
    add("--port", 50051, "0 picks a free one", **port)
    count = {"type": whole_number(1, 1024), "metavar": "N"}
    add("--workers", 1, "processes that answer calls; several need Linux", **count)
    add("--context-model", None, CONTEXT_MODEL, metavar="MODEL")
    add("--ray", None, "put shards on the Ray cluster with this head", metavar="HOST:PORT")
    add("--replicas", 1, "with --ray, the nodes that hold each shard", **count)
    add("--metrics-port", None, "serve Prometheus metrics on this port", **port)
    add("--log-level", "info", "debug logs every call", type=one_of(LEVELS), metavar="LEVEL")
    add("--drain-seconds", 0, "after SIGTERM, go on taking calls for this long", **seconds)
    add("--grace-seconds", 25, "and then wait this long for those in flight", **seconds)
    add_http_settings(parser)
    add_access_settings(parser)
    limits = parser.add_argument_group("limits")
    for field in dataclasses.fields(Limits):
        flag, meaning = option(f"max_{field.name}"), field.metadata["help"]
        add_setting(limits, flag, field.default, meaning, type=whole_number(1), metavar="N")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    use_one_heap()
    set_up_logging(args.log_level)
    # These fail before the slow part, and say why.
    if args.workers > 1 and sys.platform != "linux":
        raise UserError(
            "--workers needs Linux: other systems would give every connection to one worker; "
            "run several servers behind a proxy instead"
        )
    if args.replicas > 1 and not args.ray:
        raise UserError("--replicas copies shards on a Ray cluster; give --ray too")
    access, ip = read_access(args), resolve_host(args.host)
    access.check_listener(ip)
    reserve_port(ip, args.port).close()
    if args.http_port and not args.no_http:
        listen(ip, args.http_port).close()
    if access.keys and not access.tls and not is_loopback(ip):
        _log.warning("keys cross the network unencrypted, unless a proxy in front adds TLS")

    with ExitStack() as running:
        _exit_on_signal(running)
        announcements = _start(args, access, ip, running)
        stop = _stop_on_signal()
        print(*announcements, sep="\n", flush=True)
        while not stop.wait(0.2):  # Python runs a handler only once this thread wakes.
            pass
        _log.info("stopping")


def _start(args: argparse.Namespace, access: Access, ip: str, running: ExitStack) -> list[str]:
    """Start all that serves, for `running` to stop. Gives the lines that say where it is."""
    from polyseme_server.serving.metrics import serve_metrics
    from polyseme_server.serving.server import Server, ServerSettings
    from polyseme_server.serving.workers import workers
    from polyseme_server.starter import starter_space

    limits = {
        field.name: getattr(args, f"max_{field.name}") for field in dataclasses.fields(Limits)
    }
    settings = ServerSettings(
        args.spaces or ([] if args.data else [starter_space()]),
        Limits(**limits),
        access,
        metrics=args.metrics_port is not None,
        drain_seconds=args.drain_seconds,
        grace_seconds=args.grace_seconds,
        context_model=args.context_model,
        data=args.data,
    )
    announcements = []
    if args.data:
        _allow_open_files()
    if args.ray:
        settings = _on_cluster(settings, args, running)
    if settings.metrics:
        metrics = serve_metrics(ip, args.metrics_port, access, of_workers=args.workers > 1)
        address = join_address(ip, running.enter_context(metrics))
        announcements.append(f"Metrics at http{'s' if access.tls else ''}://{address}/metrics")
    http = running.enter_context(ExitStack())  # It ends after gRPC's last calls.
    if access.tls and not args.no_http:
        private = http.enter_context(private_socket())
        settings = dataclasses.replace(settings, private_socket=private)
    if args.workers == 1:
        server = Server(settings, join_address(ip, args.port))
        running.callback(server.stop)
        port = server.port
    else:
        port = running.enter_context(workers(settings, ip, args.port, args.workers))
    if not args.no_http:
        listener = http.enter_context(listen(ip, args.http_port))
        http.enter_context(serve_http(listener, args, settings, port))
        announcements.insert(0, f"Explore it at {page_address(listener, settings)}")
    served = [*map(str, args.spaces), *([f"the spaces in {args.data}"] if args.data else [])]
    names = printable(", ".join(served)) or "the starter space"
    return [f"Serving {names} over gRPC at {join_address(ip, port)}", *announcements]


def _allow_open_files() -> None:
    """Each open space holds dozens of files, and the usual limit is 1,024 in all."""
    from polyseme_server.api.registry import WANTED_OPEN_FILES

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # Then fewer spaces are kept open.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(WANTED_OPEN_FILES, hard)), hard))


def _on_cluster(
    settings: "ServerSettings", args: argparse.Namespace, running: ExitStack
) -> "ServerSettings":
    from polyseme_server import cluster
    from polyseme_server.storage.folder import Folder

    paths = [path.absolute() for path in settings.spaces]  # as every node must find them
    if not settings.data and not any(Folder(path, "space").shard_count() for path in paths):
        raise UserError("--ray serves the shards of a space; build it with --shards")
    cluster.join(args.ray, namespace := cluster.new_namespace())
    from polyseme_server.cluster.keeper import keeping_actors

    running.enter_context(keeping_actors(args.replicas))
    return dataclasses.replace(settings, spaces=paths, ray=(args.ray, namespace))


def _exit_on_signal(running: ExitStack) -> None:
    """While starting. An exception would not do: numba's compiler and imports can swallow it."""

    def on_signal(number: int, frame: object) -> None:
        try:
            running.close()
        finally:
            os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        running.callback(signal.signal, number, signal.signal(number, on_signal))


def _stop_on_signal() -> threading.Event:
    """A Ctrl-C after that interrupts the wait for calls in flight."""
    stop = threading.Event()

    def on_signal(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return stop
