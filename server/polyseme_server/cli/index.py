"""`polyseme index` and `polyseme delete-collection`."""

import argparse
import dataclasses
import gc
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import add_date_order, text
from polyseme_server.cli.output import print_note, print_table, printable
from polyseme_server.errors import UserError

_YOUNG_OBJECTS = 100_000  # Under Python's own limit, a tenth of the time goes to collections.
_SPACE_HELP = "default: the starter space"
_DOCUMENTS_HELP = "JSON, CSV, .xlsx, Parquet, a folder of texts, or a collection's folder"


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("index", help="add a collection of documents to a space")
    add = parser.add_argument
    add("documents", metavar="DOCUMENTS", type=Path, help=_DOCUMENTS_HELP)
    add(
        "space", metavar="SPACE_DIR", type=Path, nargs="?", help=f"made if it is new; {_SPACE_HELP}"
    )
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
    add_vector_options(parser)
    add("--reranker", type=text, metavar="MODEL", help="a cross-encoder: hub name or folder")
    add_date_order(add)
    add("--encoding", default="utf-8", help="of the files (default: utf-8)")
    parser.set_defaults(run=_index)

    parser = commands.add_parser("delete-collection", help="remove a collection from a space")
    parser.add_argument("space", metavar="SPACE_DIR", type=Path, nargs="?", help=_SPACE_HELP)
    parser.add_argument("--name", required=True, type=text, help="of the collection")
    parser.set_defaults(run=_delete)


def add_vector_options(parser: argparse.ArgumentParser) -> None:
    """`vectors` becomes the name of a field, or the path of an array."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("--vector-field", dest="vectors", metavar="FIELD", help="holds a document's own vector")
    add("--vectors", type=Path, metavar="FILE.npy", help="or: a row for each document, in order")


def _text_field(given: str) -> tuple[str, float]:
    name, _, weight = text(given).rpartition(":")
    try:
        return (name, float(weight)) if name else (given, 1.0)
    except ValueError:  # dc:title
        return given, 1.0


def _index(args: argparse.Namespace) -> None:
    from polyseme_server.documents.storage.lifecycle import collection_path

    gc.set_threshold(_YOUNG_OBJECTS)
    started, given = time.monotonic(), _given_settings(args)
    warnings: list[str] = []
    with _space_for_documents(args.space) as space:
        path = collection_path(space, args.name, "name")
        info = _write(args, path, given, warnings)
    for warning in warnings:
        print_note(f"warning: {warning}")
    seconds = time.monotonic() - started
    print_table(["", ""], _summary(path, info), f"Indexed {args.name} in {seconds:.0f} s")


def _given_settings(args: argparse.Namespace) -> dict[str, Any]:
    from polyseme_server.documents.text import languages

    given: dict[str, Any] = {}
    if args.text_field:
        given["text_fields"] = dict(args.text_field)
    if args.language:
        given["language"] = languages.checked(args.language)
    if args.date_order:
        given["date_order"] = args.date_order
    if args.reranker is not None:
        given |= {"reranker": args.reranker or None, "reranker_revision": ""}
    chosen = {name: getattr(args, name) for name in ("pooling", "query_prompt", "document_prompt")}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if args.encoder and args.vectors:
        raise UserError("give --encoder or your own vectors, not both")
    if args.encoder:
        given |= {"encoder": args.encoder, "encoder_revision": "", "encoder_options": chosen}
    elif chosen:
        raise UserError("--pooling, --query-prompt and --document-prompt go with --encoder")
    return given


@contextmanager
def _space_for_documents(given: Path | None) -> Iterator[Path]:
    """A new or empty folder becomes a space without entries. A failure removes a new one."""
    from polyseme_server.storage.folder import Folder, collection_names

    is_new = bool(given and not os.path.lexists(given))
    if given and (is_new or (given.is_dir() and not any(given.iterdir()))):
        from polyseme_server.build.empty_space import create_space

        create_space(given, None, "cosine")
    folder = Folder(_space(given), "space")
    folder.check()  # Nothing could search the documents in a damaged space.
    try:
        yield folder.path
    except BaseException:
        if is_new and not collection_names(folder):
            shutil.rmtree(folder.path, ignore_errors=True)
        raise


def _write(
    args: argparse.Namespace, path: Path, given: dict[str, Any], warnings: list[str]
) -> dict[str, Any]:
    """Gives the manifest's facts."""
    from polyseme_server.documents.storage import lifecycle
    from polyseme_server.documents.storage.collection import KIND, Settings
    from polyseme_server.documents.storage.encoding import AnyDocument, with_own_vectors
    from polyseme_server.readers.document_vectors import with_vectors
    from polyseme_server.readers.documents import DocumentOptions, read_documents
    from polyseme_server.storage.folder import is_kind

    def change(old: Settings) -> Settings:
        if args.vectors:
            raise UserError("--vector-field and --vectors go with a file or a folder of texts")
        return dataclasses.replace(old, **given)

    replacing = {"replace": args.replace, "discard_writes": args.discard_writes}
    if args.documents.resolve() == path.resolve():
        if not args.replace:
            raise UserError("indexing a collection's own documents again needs --replace")
        return lifecycle.reconfigure(path, change)
    if is_kind(args.documents, KIND):
        return lifecycle.copy(args.documents, path, change, **replacing)
    settings = Settings(**given)
    options = DocumentOptions(args.id_field, tuple(settings.text_fields), args.encoding)
    read = read_documents(args.documents, options, warnings)
    documents: Iterable[AnyDocument] = read
    if args.vectors:
        settings, documents = with_own_vectors(settings, with_vectors(read, args.vectors))
    return lifecycle.create(path, settings, documents, **replacing)


def _summary(path: Path, info: dict[str, Any]) -> list[tuple[str, str]]:
    from polyseme_server.documents.storage.collection import KIND, Settings
    from polyseme_server.documents.storage.layout import ENCODER
    from polyseme_server.documents.storage.values import usual_types
    from polyseme_server.models.encoder import stored_recipe
    from polyseme_server.storage.folder import Folder

    settings = Settings(**info["settings"])
    recognised = "" if settings.language else " (recognised; --language overrides it)"
    rows = [
        ("documents", f"{info['documents']:,}"),
        ("language", info["language"] + recognised),
        ("text", ", ".join(f"{name}:{w:g}" for name, w in settings.text_fields.items())),
        ("fields", ", ".join(f"{name} ({t})" for name, t in usual_types(info["fields"]).items())),
    ]
    if info["long_documents"]:
        counts = f"{info['passages']:,}, cut from {info['long_documents']:,} long documents"
        rows.insert(1, ("passages", counts))
    if settings.encoder:
        rows.append(("encoder", f"{settings.encoder} at {settings.encoder_revision}"))
        recipe = stored_recipe(Folder(path, KIND).directory / ENCODER)
        rows.append(("pooling", ", ".join(recipe.pooling) or "the graph's own"))
        if recipe.query_prompt or recipe.document_prompt:
            rows.append(("prompts", f"{recipe.query_prompt!r}, {recipe.document_prompt!r}"))
    if settings.vector_dimensions:
        rows.append(("vectors", f"your own, of {settings.vector_dimensions:,} dimensions"))
    if settings.reranker:
        rows.append(("reranker", f"{settings.reranker} at {settings.reranker_revision}"))
    return rows


def _delete(args: argparse.Namespace) -> None:
    from polyseme_server.documents.storage import lifecycle

    space = _space(args.space)
    lifecycle.delete(lifecycle.collection_path(space, args.name, "name"))
    print(printable(f"Deleted {args.name} from {space}"))


def _space(given: Path | None) -> Path:
    from polyseme_server.upgrade import upgrade

    if not (space := given):
        from polyseme_server.starter import starter_space  # It imports all that a build needs.

        space = starter_space()
    upgrade(space, "space")
    return space
