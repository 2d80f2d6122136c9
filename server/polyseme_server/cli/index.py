"""`polyseme index` and `polyseme delete-collection`."""

import argparse
import dataclasses
import time
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import add_date_order, text
from polyseme_server.cli.output import print_note, print_table, printable
from polyseme_server.errors import UserError

_SPACE_HELP = "default: the starter space"
_DOCUMENTS_HELP = "JSON, CSV, .xlsx, Parquet, a folder of texts, or a collection's folder"


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("index", help="add a collection of documents to a space")
    add = parser.add_argument
    add("documents", metavar="DOCUMENTS", type=Path, help=_DOCUMENTS_HELP)
    add("space", metavar="SPACE_DIR", type=Path, nargs="?", help=_SPACE_HELP)
    add("--name", required=True, type=text, help="of the collection")
    add("--replace", action="store_true", help="overwrite the collection of that name")
    add("--discard-writes", action="store_true", help="even if it was written through the API")
    add("--id-field", default="id", metavar="FIELD", help="holds a document's id (default: id)")
    add(
        "--text-field",
        type=_text_field,
        action="append",
        metavar="FIELD[:WEIGHT]",
        help="is searched; give it again for another (default: text)",
    )
    add("--language", type=text, metavar="CODE", help="such as de (default: recognise it)")
    add("--encoder", type=text, metavar="MODEL", help="a sentence model: hub name or folder")
    add("--pooling", type=text, metavar="MODE", help="the encoder's: mean, cls, lasttoken or max")
    add("--query-prompt", metavar="TEXT", help="what the encoder reads before a query")
    add("--document-prompt", metavar="TEXT", help="and before a document (defaults: its own)")
    add_date_order(add)
    add("--encoding", default="utf-8", help="of the files (default: utf-8)")
    parser.set_defaults(run=_index)

    parser = commands.add_parser("delete-collection", help="remove a collection from a space")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path, nargs="?", help=_SPACE_HELP)
    parser.add_argument("--name", required=True, type=text, help="of the collection")
    parser.set_defaults(run=_delete)


def _text_field(given: str) -> tuple[str, float]:
    name, _, weight = text(given).rpartition(":")
    try:
        return (name, float(weight)) if name else (given, 1.0)
    except ValueError:  # dc:title
        return given, 1.0


def _index(args: argparse.Namespace) -> None:
    from polyseme_server.documents.storage import lifecycle
    from polyseme_server.documents.storage.collection import KIND, Settings
    from polyseme_server.documents.storage.layout import ENCODER
    from polyseme_server.documents.storage.values import usual_types
    from polyseme_server.documents.text import languages
    from polyseme_server.models.encoder import stored_recipe
    from polyseme_server.readers.documents import DocumentOptions, read_documents
    from polyseme_server.storage.folder import Folder, is_kind

    started, path = time.monotonic(), _collection_path(args)
    Folder(path.parents[1], "space").check()  # Nothing could search it in a damaged space.
    given: dict[str, Any] = {}
    if args.text_field:
        given["text_fields"] = dict(args.text_field)
    if args.language:
        given["language"] = languages.checked(args.language)
    if args.date_order:
        given["date_order"] = args.date_order
    chosen = {name: getattr(args, name) for name in ("pooling", "query_prompt", "document_prompt")}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if args.encoder:
        given |= {"encoder": args.encoder, "encoder_revision": "", "encoder_options": chosen}
    elif chosen:
        raise UserError("--pooling, --query-prompt and --document-prompt go with --encoder")
    warnings: list[str] = []
    if args.documents.resolve() == path.resolve():
        if not args.replace:
            raise UserError("indexing a collection's own documents again needs --replace")
        info = lifecycle.reconfigure(path, lambda old: dataclasses.replace(old, **given))
    elif is_kind(args.documents, KIND):
        info = lifecycle.copy(
            args.documents,
            path,
            lambda old: dataclasses.replace(old, **given),
            replace=args.replace,
            discard_writes=args.discard_writes,
        )
    else:
        settings = Settings(**given)
        options = DocumentOptions(args.id_field, tuple(settings.text_fields), args.encoding)
        documents = read_documents(args.documents, options, warnings)
        info = lifecycle.create(
            path, settings, documents, replace=args.replace, discard_writes=args.discard_writes
        )

    for warning in warnings:
        print_note(f"warning: {warning}")
    settings = Settings(**info["settings"])
    recognised = "" if settings.language else " (recognised; --language overrides it)"
    rows = [
        ("documents", f"{info['documents']:,}"),
        ("language", info["language"] + recognised),
        ("text", ", ".join(f"{name}:{w:g}" for name, w in settings.text_fields.items())),
        ("fields", ", ".join(f"{name} ({t})" for name, t in usual_types(info["fields"]).items())),
    ]
    if settings.encoder:
        rows.append(("encoder", f"{settings.encoder} at {settings.encoder_revision}"))
        recipe = stored_recipe(Folder(path, KIND).directory / ENCODER)
        rows.append(("pooling", ", ".join(recipe.pooling) or "the graph's own"))
        if recipe.query_prompt or recipe.document_prompt:
            rows.append(("prompts", f"{recipe.query_prompt!r}, {recipe.document_prompt!r}"))
    print_table(["", ""], rows, f"Indexed {args.name} in {time.monotonic() - started:.0f} s")


def _delete(args: argparse.Namespace) -> None:
    from polyseme_server.documents.storage import lifecycle

    lifecycle.delete(path := _collection_path(args))
    print(printable(f"Deleted {args.name} from {path.parents[1]}"))


def _collection_path(args: argparse.Namespace) -> Path:
    from polyseme_server.documents.storage.lifecycle import collection_path
    from polyseme_server.upgrade import upgrade

    if not (space := args.space):
        from polyseme_server.starter import starter_space  # It imports all that a build needs.

        space = starter_space()
    upgrade(space, "space")
    return collection_path(space, args.name, "name")
