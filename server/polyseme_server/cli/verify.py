"""`polyseme verify`."""

import argparse
from pathlib import Path

from polyseme_server.cli.output import printable


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("verify", help="check every byte of a space against its checksums")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from polyseme_server.build.backup import verify

    total, writes = verify(args.space)
    checked = f"{total:,} bytes and {writes:,} uncompacted writes checked"
    print(printable(f"{args.space} is whole: {checked}"))
