"""The `polyseme` command. Each module adds its commands, and imports what is heavy only to run."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from polyseme import PolysemeError
from polyseme_server.cli import (
    build,
    evaluate,
    export,
    index,
    maintain,
    query,
    records,
    search,
    serve,
    spaces,
    train,
    verify,
)
from polyseme_server.cli.output import printable
from polyseme_server.errors import UserError

_MODULES = [
    serve,
    spaces,
    build,
    train,
    query,
    records,
    index,
    search,
    evaluate,
    export,
    maintain,
    verify,
]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="polyseme", description="Word vectors, vector search and text search."
    )
    parser.add_argument("--version", action="version", version=version("polyseme"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _MODULES:
        module.register(commands)
    args = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every word.
        sys.stdout.reconfigure(errors="backslashreplace")
    # As an exception, SIGTERM lets a writer clear its half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        args.run(args)
        sys.stdout.flush()
    except (UserError, PolysemeError) as error:
        lines = map(printable, str(error).split("\n"))
        print("polyseme: error:", "\n".join(lines), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0
