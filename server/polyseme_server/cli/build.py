"""`polyseme build`."""

import argparse
import time
from pathlib import Path
from typing import Any

from polyseme_server.cli.arguments import whole_number
from polyseme_server.cli.output import print_note, print_table
from polyseme_server.cli.source_options import add_source_options, read_options


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("build", help="turn a file of vectors into a space")
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a model's folder, or hf://OWNER/REPO[/FILE]")
    add("space", metavar="SPACE_DIR", type=Path, help="the folder to create; it names the space")
    add("--senses", type=whole_number(0), metavar="N", help="how many to learn; 0 for none")
    add("--seed", type=whole_number(0), default=0, help="for learning senses (default: 0)")
    add("--half", action="store_true", help="store the vectors as float16")
    add("--replace", action="store_true", help="overwrite the space that is there")
    add_source_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from polyseme_server.build.pipeline import BuildSettings, build_space
    from polyseme_server.readers import ReadReport, read_vectors
    from polyseme_server.space.space import Space
    from polyseme_server.space.warm_up import warm_up

    started = time.monotonic()
    settings = BuildSettings(
        source=Path(args.source).name,
        limit=args.limit,
        senses=args.senses,
        precision="float16" if args.half else "float32",
        seed=args.seed,
    )
    report = ReadReport()
    batches = read_vectors(args.source, read_options(args), report)
    info = build_space(batches, report, args.space, settings, replace=args.replace)
    space = Space(args.space)
    warm_up(space)  # This leaves compiled kernels in the cache, so the server starts at once.

    for warning in report.warnings:
        print_note(f"warning: {warning}")
    rows = [*_summary(info), ("on disk", f"{space.folder.bytes / 1e6:,.1f} MB")]
    print_table(["", ""], rows, f"Built {args.space} in {time.monotonic() - started:.0f} s")


def _summary(info: dict[str, Any]) -> list[tuple[str, str]]:
    index, senses = info["index"], info["senses"]
    source = info["source"]
    rows = [
        (name.replace("_", " "), source[name]) for name in ("format", "word_file") if source[name]
    ]
    rows += [("words", f"{info['size']:,}"), ("dimensions", f"{info['dimensions']:,}")]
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
