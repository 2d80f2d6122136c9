"""`polyseme compact` and `polyseme backup`. Both work beside a running server."""

import argparse
from pathlib import Path

from polyseme_server.cli.output import printable


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("compact", help="index recent writes, and erase what was deleted")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path)
    parser.add_argument("--ray", metavar="HOST:PORT", help="write its shards on this Ray cluster")
    parser.set_defaults(run=_compact)

    parser = commands.add_parser("backup", help="copy a space, even while it is written to")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path)
    parser.add_argument("copy", metavar="COPY_DIR", type=Path, help="the folder to create")
    parser.set_defaults(run=_back_up)


def _compact(args: argparse.Namespace) -> None:
    from polyseme_server import cluster
    from polyseme_server.build.compaction import compact

    if args.ray:
        compact(args.space.absolute(), cluster.join(args.ray))
    else:
        compact(args.space)
    print(printable(f"{args.space} is compacted"))


def _back_up(args: argparse.Namespace) -> None:
    from polyseme_server.build.backup import back_up

    back_up(args.space, args.copy)
    print(printable(f"Copied {args.space} to {args.copy}"))
