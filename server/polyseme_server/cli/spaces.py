"""`polyseme create-space`, `list-spaces` and `delete-space`: on a server, or in a data folder."""

import argparse
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import text, whole_number
from polyseme_server.cli.connect import add_credential_options, remote_client
from polyseme_server.cli.output import printable
from polyseme_server.storage.names import check_name


def register(commands: argparse._SubParsersAction) -> None:
    def command(name: str, summary: str, run: Any) -> Any:
        parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add = parser.add_mutually_exclusive_group(required=True).add_argument
        add("--server", metavar="ADDRESS", help="a running server, such as localhost:50051")
        add("--data", type=Path, metavar="DIR", help="a data folder, whether served or not")
        add_credential_options(parser)
        parser.set_defaults(run=run, space=None)
        return parser.add_argument

    add = command("create-space", "add an empty space", _create)
    add("name", metavar="NAME", type=text)
    meaning = "numbers in a vector (default: none, for a space that holds only collections)"
    add("--dimensions", type=whole_number(1), metavar="N", help=meaning)
    add("--metric", type=text, default="cosine", help="cosine (the default), dot or euclidean")
    command("list-spaces", "print the names of the spaces", _list)
    add = command("delete-space", "remove a space, with all that it holds", _delete)
    add("name", metavar="NAME", type=text)


def _create(args: argparse.Namespace) -> None:
    if args.server:
        with remote_client(args) as client:
            client.create_space(args.name, args.dimensions, args.metric)
    else:
        from polyseme_server.build.empty_space import create_space
        from polyseme_server.storage.data_folder import DataFolder

        check_name(args.name, "name")
        with DataFolder(args.data, may_create=True).creating(args.name) as path:
            create_space(path, args.dimensions, args.metric)
    print(f"Created space {args.name}")


def _list(args: argparse.Namespace) -> None:
    if args.server:
        with remote_client(args) as client:
            names = client.list_spaces()
    else:
        from polyseme_server.storage.data_folder import DataFolder

        names = DataFolder(args.data).names()
    for name in names:
        print(printable(name))


def _delete(args: argparse.Namespace) -> None:
    if args.server:
        with remote_client(args) as client:
            client.delete_space(args.name)
    else:
        from polyseme_server.storage.data_folder import DataFolder

        DataFolder(args.data).delete(args.name)
    print(f"Deleted space {args.name}")
