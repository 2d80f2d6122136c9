"""`polyseme index` and `polyseme delete-collection`."""

import argparse
import time
from pathlib import Path

from polyseme_server.cli.arguments import text
from polyseme_server.cli.output import print_note, print_table, printable

_SPACE_HELP = "default: the starter space"


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("index", help="add a collection of documents to a space")
    add = parser.add_argument
    add("documents", metavar="DOCUMENTS", type=Path, help="JSON Lines, CSV or a folder of texts")
    add("space", metavar="SPACE_DIR", type=Path, nargs="?", help=_SPACE_HELP)
    add("--name", required=True, type=text, help="of the collection")
    add("--replace", action="store_true", help="overwrite the collection of that name")
    add("--id-field", default="id", metavar="FIELD", help="holds a document's id (default: id)")
    add("--text-field", default="text", metavar="FIELD", help="holds its text (default: text)")
    add("--encoding", default="utf-8", help="of the files (default: utf-8)")
    parser.set_defaults(run=_index)

    parser = commands.add_parser("delete-collection", help="remove a collection from a space")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path, nargs="?", help=_SPACE_HELP)
    parser.add_argument("--name", required=True, type=text, help="of the collection")
    parser.set_defaults(run=_delete)


def _index(args: argparse.Namespace) -> None:
    from polyseme_server.readers.documents import DocumentOptions, read_documents
    from polyseme_server.search.catalog import add_collection
    from polyseme_server.search.kernels import warm_up
    from polyseme_server.space.stored import open_space
    from polyseme_server.starter import starter_space

    started = time.monotonic()
    warnings: list[str] = []
    options = DocumentOptions(args.id_field, args.text_field, args.encoding)
    documents = read_documents(args.documents, options, warnings)
    space = open_space(args.space or starter_space())
    info = add_collection(space, args.name, documents, replace=args.replace)
    warm_up()  # This leaves compiled kernels in the cache for the server.

    for warning in warnings:
        print_note(f"warning: {warning}")
    rows = [
        ("documents", f"{info['documents']:,}"),
        ("without words", f"{info['empty']:,}"),
        ("terms", f"{info['terms']:,}"),
        ("terms with a vector", f"{info['words']:,}"),
        ("fields", ", ".join(info["fields"])),
    ]
    print_table(["", ""], rows, f"Indexed {args.name} in {time.monotonic() - started:.0f} s")


def _delete(args: argparse.Namespace) -> None:
    from polyseme_server.search.collection import KIND, Collection
    from polyseme_server.starter import starter_space
    from polyseme_server.store.folder import Folder
    from polyseme_server.store.shelf import Shelf

    path = args.space or starter_space()
    Shelf(Folder(path, "space"), KIND, Collection).delete(args.name)
    print(printable(f"Deleted {args.name} from {path}"))
