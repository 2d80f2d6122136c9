"""`polyseme verify`."""

import argparse
from pathlib import Path

from polyseme_server.cli.output import printable


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("verify", help="check every byte of a space against its checksums")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from polyseme_server.documents.upkeep import verify_collections
    from polyseme_server.progress import progress
    from polyseme_server.storage.folder import Folder
    from polyseme_server.storage.space_info import log_name
    from polyseme_server.storage.subsets import subset_paths
    from polyseme_server.storage.write_log import WriteLog

    folders = [space := Folder(args.space, "space")]
    folders += [Folder(path, "subset") for path in subset_paths(space.directory)]
    total = sum(folder.bytes for folder in folders)
    with progress("Verifying", total, "B") as bar:
        for folder in folders:
            folder.verify(bar.update)
    total += verify_collections(args.space)
    writes = WriteLog(space.home, log_name(space.info, space.version)).verify()
    checked = f"{total:,} bytes and {writes:,} uncompacted writes checked"
    print(printable(f"{args.space} is whole: {checked}"))
