"""The commands that write and read back records: entries or, with --collection, documents."""

import argparse
import dataclasses
import itertools
import json
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from polyseme import Client, PolysemeError
from polyseme_server.cli.arguments import expand_words, text
from polyseme_server.cli.index import add_vector_options
from polyseme_server.cli.output import print_note
from polyseme_server.cli.query import add_client_command, add_filter_option, given_filters
from polyseme_server.cli.source_options import add_source_options
from polyseme_server.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

_KEYS_HELP = "keys or documents' ids. @FILE stands for those in a file"
_DOCUMENTS_AT_ONCE = 10_000


def register(commands: argparse._SubParsersAction) -> None:
    add = _add_command(commands, "upsert", "add or replace the records in a file", _upsert)
    add(
        "source", metavar="FILE", help="what `build` reads or, with --collection, what `index` does"
    )
    add("--id-field", metavar="FIELD", help="holds a document's id (default: id)")
    meaning = "a text field that the file has; give it again for another (default: all)"
    add("--text-field", action="append", metavar="FIELD", help=meaning)
    add_vector_options(commands.choices["upsert"])
    add_source_options(commands.choices["upsert"])

    add = _add_command(commands, "update", "change some fields of records", _update)
    _add_keys(add, "*")
    meaning = "a value that is not JSON is text; give it again for another"
    add("--set", type=_change, action="append", default=[], metavar="FIELD=VALUE", help=meaning)
    add("--unset", type=text, action="append", default=[], metavar="FIELD", help="remove a field")
    add("--fields", type=Path, metavar="FILE", help="instead: a table of keys and their changes")

    add = _add_command(commands, "delete", "remove records, by key or by filter", _delete)
    _add_keys(add, "*")
    add_filter_option(add)

    add = _add_command(commands, "fields", "print some records' fields as JSON Lines", _fields)
    _add_keys(add, "+")

    add_filter_option(_add_command(commands, "count", "count the records that pass", _count))

    add = _add_command(commands, "scan", "print the records that pass as JSON Lines", _scan)
    add_filter_option(add)
    add("--no-vectors", action="store_true", help="only the entries' keys and fields")


def _add_command(
    commands: argparse._SubParsersAction,
    name: str,
    summary: str,
    answer: Callable[[Client, argparse.Namespace], None],
) -> Callable[..., Any]:
    description = f"{summary[0].upper()}{summary[1:]}. A record is an entry or a document."
    add = add_client_command(commands, name, summary, description, answer)
    add("--collection", type=text, metavar="NAME", help="its documents, instead of the entries")
    return add


def _add_keys(add: Callable[..., Any], count: str) -> None:
    add("keys", nargs=count, type=text, metavar="KEY", help=_KEYS_HELP)
    add("--encoding", default="utf-8", help="of each @FILE (default: utf-8)")


def _change(given: str) -> tuple[str, Any]:
    name, sign, value = text(given).partition("=")
    if not (name and sign):
        raise argparse.ArgumentTypeError(f"expected FIELD=VALUE, not {given!r:.60}")
    with suppress(ValueError, RecursionError):
        return name, json.loads(value, parse_constant=str)
    return name, value


def _upsert(client: Client, args: argparse.Namespace) -> None:
    _check_target(args)
    warnings: list[str] = []
    if args.collection is None:
        if args.vectors:
            raise UserError("--vector-field and --vectors go with --collection")
        batches = _entry_batches(args, warnings)
    else:
        batches = _document_batches(client, args, warnings)

    def write(batch: list[Any]) -> tuple[int, int]:
        if args.collection is None:
            return client.upsert(*zip(*batch))
        documents, vectors = zip(*batch)
        given = vectors if args.vectors else None
        return client.upsert_documents(documents, args.collection, vectors=given)

    with _read_to_the_end(batches) as checked:
        for warning in warnings:
            print_note(f"warning: {warning}")
        added, replaced = map(sum, zip(*_written(checked, write)))
    print(f"Added {added:,} and replaced {replaced:,}")


def _update(client: Client, args: argparse.Namespace) -> None:
    _check_target(args)

    def write(batch: list[tuple[str, dict[str, Any]]]) -> int:
        if args.collection is None:
            return client.update_fields(*zip(*batch))
        documents = [fields | {"id": id_} for id_, fields in batch]
        return client.update_documents(documents, collection=args.collection)

    changes = _changes(args)
    if args.collection is not None and any("id" in fields for fields in changes.values()):
        raise UserError("a document's id cannot be changed; upsert it anew, and delete the old one")
    batches = _batches(changes.items(), client.describe().limits["batch_size"])
    print(f"Updated {sum(_written(batches, write)):,}")


def _delete(client: Client, args: argparse.Namespace) -> None:
    _check_target(args)
    if bool(args.keys) == bool(args.filter):
        raise UserError("give either keys or --filter")

    def delete(keys: list[str] | None) -> int:
        if args.collection is None:
            return client.delete(keys, filters=given_filters(args))
        return client.delete_documents(keys, args.collection, filters=given_filters(args))

    if args.filter:
        deleted = delete(None)
    else:
        keys = expand_words(args.keys, args.encoding)
        deleted = sum(_written(_batches(keys, client.describe().limits["batch_size"]), delete))
    print(f"Deleted {deleted:,}")


def _fields(client: Client, args: argparse.Namespace) -> None:
    keys = expand_words(args.keys, args.encoding)
    if args.collection is None:
        _print_lines(client.fields(keys, missing="skip"))
    else:
        _print_lines(client.get_documents(keys, args.collection))


def _count(client: Client, args: argparse.Namespace) -> None:
    if args.collection is None:
        print(client.count(given_filters(args)))
    else:
        print(client.count_documents(given_filters(args), args.collection))


def _scan(client: Client, args: argparse.Namespace) -> None:
    if args.collection is not None:
        _print_lines(client.scan_documents(given_filters(args), args.collection))
        return
    entries = client.scan(given_filters(args), with_vectors=not args.no_vectors)
    _print_lines(
        {name: value for name, value in entry._asdict().items() if value is not None}
        for entry in entries
    )


def _print_lines(records: Iterable[Any]) -> None:
    for record in records:
        print(json.dumps(record))


def _check_target(args: argparse.Namespace) -> None:
    """A forgotten option must not change the starter's words."""
    if not (args.space or args.server or args.collection):
        raise UserError("say where to write: give --space SPACE_DIR or --server ADDRESS")


def _changes(args: argparse.Namespace) -> dict[str, dict[str, Any]]:
    """By key."""
    from polyseme_server.readers import read_fields

    shared = dict(args.set) | dict.fromkeys(args.unset)
    if args.keys and shared and not args.fields:
        return dict.fromkeys(expand_words(args.keys, args.encoding), shared)
    if args.keys or shared or not args.fields:
        raise UserError("give keys with --set or --unset, or else --fields FILE")
    warnings: list[str] = []
    changes = read_fields(args.fields, warnings)
    for warning in warnings:
        print_note(f"warning: {warning}")
    return changes


def _reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those of `build` that were given."""
    from polyseme_server.readers import ReadOptions

    names = (field.name for field in dataclasses.fields(ReadOptions))
    return {name: getattr(args, name) for name in names if getattr(args, name)}


def _entry_batches(args: argparse.Namespace, warnings: list[str]) -> Iterator[list[Any]]:
    """Each entry is its key, its vector and its fields."""
    from polyseme_server.readers import ReadOptions, ReadReport, read_vectors

    if args.id_field or args.text_field:
        raise UserError("--id-field and --text-field are for documents; give --collection")
    report = ReadReport(warnings=warnings)
    for batch in read_vectors(args.source, ReadOptions(**_reading_options(args)), report):
        fields = map(_unwrapped, batch.fields) if batch.fields else itertools.repeat(None)
        yield list(zip(batch.words, batch.rows, fields))


def _unwrapped(fields: dict[str, Any]) -> dict[str, Any]:
    """`scan` prints an entry's fields in an object of their own."""
    is_wrapped = fields.keys() == {"fields"} and isinstance(fields["fields"], dict)
    return fields["fields"] if is_wrapped else fields


def _document_batches(
    client: Client, args: argparse.Namespace, warnings: list[str]
) -> Iterator[list[Any]]:
    from polyseme_server.readers.document_vectors import with_vectors
    from polyseme_server.readers.documents import DocumentOptions, read_documents

    for name in sorted(_reading_options(args).keys() - {"encoding"}):
        raise UserError(f"--{name.replace('_', '-')} is for a file of vectors, not of documents")
    text_fields = args.text_field or client.describe_collection(args.collection).text_fields
    options = DocumentOptions(args.id_field or "id", tuple(text_fields), args.encoding or "utf-8")

    def documents() -> Iterator[tuple[dict[str, Any], Any]]:
        read = read_documents(Path(args.source), options, warnings)
        pairs = (
            with_vectors(read, args.vectors) if args.vectors else zip(read, itertools.repeat(None))
        )
        for (id_, fields), vector in pairs:
            if options.id_field != "id" and "id" in fields:
                raise UserError(f"with --id-field {options.id_field}, no field may be named id")
            yield fields | {"id": id_}, vector

    return _batches(documents(), _DOCUMENTS_AT_ONCE)


def _batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


@contextmanager
def _read_to_the_end(batches: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """So that a fault in the file's last line changes nothing. They wait in a temporary file."""
    with tempfile.TemporaryFile() as file:
        count = 0
        for batch in batches:
            pickle.dump(batch, file)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))


def _written(batches: Iterable[list[Item]], write: Callable[[list[Item]], Result]) -> list[Result]:
    """What `write` gave for each batch. An error says how many records came before its batch."""
    results, earlier = [], 0
    for batch in batches:
        try:
            results.append(write(batch))
        except PolysemeError as error:
            if not earlier:
                raise
            raise UserError(f"after the first {earlier:,} were written: {error}") from None
        earlier += len(batch)
    return results
