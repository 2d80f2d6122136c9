"""`polyseme build`."""

import argparse
import time
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import add_date_order, or_default, whole_number
from polyseme_server.cli.output import print_note, print_table
from polyseme_server.cli.settings import one_of
from polyseme_server.cli.source_options import add_source_options

_KEYS = {
    "words": "words, looked up forgivingly (--keys ids makes them exact)",
    "ids": "ids, looked up exactly (--keys words forgives case and spaces)",
}


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "build",
        help="turn a file of vectors into a space",
        epilog="With --replace, options that are left out stay as the earlier build had them.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a model's folder, a space, or hf://OWNER/REPO")
    add("space", metavar="SPACE_DIR", type=Path, help="the folder to create; it names the space")
    count, kind = or_default("auto", whole_number(0)), or_default("auto", one_of(["words", "ids"]))
    add("--senses", type=count, metavar="N", help="how many to learn: 0 for none, or auto")
    metric = one_of(["cosine", "dot", "euclidean"])
    add(
        "--metric", type=metric, help="how neighbors are scored: cosine (default), dot or euclidean"
    )
    add("--seed", type=whole_number(0), help="for learning senses (default: 0)")
    add("--half", action=argparse.BooleanOptionalAction, help="store the vectors as float16")
    add("--keys", type=kind, metavar="KIND", help="words, found forgivingly; ids, exactly; or auto")
    add("--fields", type=or_default("none", str), metavar="FILE", help="fields by key, or none")
    add_date_order(add)
    add("--shards", type=whole_number(1), metavar="N", help="parts to split it into")
    add("--ray", metavar="HOST:PORT", help="write the shards on the Ray cluster with this head")
    add("--replace", action="store_true", help="overwrite the space that is there")
    add("--discard-writes", action="store_true", help="even if it was written to through the API")
    add_source_options(parser)
    parser.set_defaults(run=run, replace=False, discard_writes=False, ray=None)


def run(args: argparse.Namespace) -> None:
    from polyseme_server import cluster
    from polyseme_server.build.from_source import build_from
    from polyseme_server.vectors.segments.backend import LOCAL

    started = time.monotonic()
    info, remembered = build_from(
        args.source,
        args.space.absolute() if args.ray else args.space,
        vars(args),
        replace=args.replace,
        discard_writes=args.discard_writes,
        backend=cluster.join(args.ray) if args.ray else LOCAL,
    )
    before = [("as before", f"{name} {value}") for name, value in remembered.items()]
    report_build(args.space, info, before, started)


def report_build(
    space: Path, info: dict[str, Any], more: list[tuple[str, str]], started: float
) -> None:
    """Make a new space ready to serve, and print its facts with `more` rows."""
    from polyseme_server.storage.folder import Folder
    from polyseme_server.vectors.space.stored import open_space
    from polyseme_server.vectors.space.warm_up import warm_up

    folder = Folder(space, "space")
    if not folder.shard_count():  # Shards may be more than this machine can hold.
        warm_up(open_space(space))  # Its compiled kernels let the server start at once.

    for warning in info["source"]["warnings"]:
        print_note(f"warning: {warning}")
    rows = [*_summary(info), ("on disk", f"{folder.bytes / 1e6:,.1f} MB"), *more]
    print_table(["", ""], rows, f"Built {space} in {time.monotonic() - started:.0f} s")


def _summary(info: dict[str, Any]) -> list[tuple[str, str]]:
    index, senses = info["index"], info["senses"]
    source = info["source"]
    rows = [
        (name.replace("_", " "), source[name])
        for name in ("format", "word_file", "key_column")
        if source.get(name)
    ]
    rows += [("words", f"{info['size']:,}"), ("dimensions", f"{info['dimensions']:,}")]
    rows.append(("metric", info["settings"]["metric"]))
    if shards := info.get("shards"):
        rows.append(("shards", f"{len(shards)}, of up to {shards[0]['size']:,} words"))
    rows.append(("keys", _KEYS[info["space"]["keys"]]))
    from polyseme_server.fields.values import types_of
    from polyseme_server.storage.entries import stored_tags

    types = {path: " or ".join(sorted(types_of(tags))) for path, tags in stored_tags(info).items()}
    if types:
        rows.append(("fields", ", ".join(f"{path} ({type_})" for path, type_ in types.items())))
    rows += [
        (name.replace("_", " ").replace("utf8", "UTF-8"), f"{count:,}")
        for name, count in source.items()
        if isinstance(count, int) and count and name != "words"
    ]
    rows.append(("index", f"{index['kind']}, recall@10 {index['recall']:.3f}"))
    if senses:
        rows += [
            (
                "senses",
                f"{senses['count']:,}" + ("" if senses["learned"] else ", the source's own"),
            ),
            ("senses per word", f"{senses['per_word']:.1f}"),
            ("unused senses", f"{senses['unused']:,}"),
            ("reconstruction cosine", f"{senses['reconstruction_cosine']:.3f}"),
        ]
    return rows + [("carried over", item) for item in info["carried_over"]]
