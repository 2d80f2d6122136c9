"""`polyseme evaluate`."""

import argparse
from pathlib import Path
from typing import Any

from polyseme import METHODS, Client
from polyseme_server.cli.arguments import text, whole_number
from polyseme_server.cli.output import print_json, print_note, print_table
from polyseme_server.cli.query import add_query_command
from polyseme_server.errors import UserError

_FILES: dict[str, Any] = {
    "nargs": "+",
    "action": "extend",
    "type": Path,
    "default": [],
    "metavar": "FILE",
}


def register(commands: argparse._SubParsersAction) -> None:
    summary = "a space's index recall, or its scores on benchmark files"
    add = add_query_command(commands, "evaluate", summary, _evaluate)
    add("--similarity", **_FILES, help="rows of two words and a score")
    add("--analogies", **_FILES, help="rows of four words: a is to b as c is to d")
    add("--senses", **_FILES, help="rows of a word, its sense and a sentence")
    add("--substitutes", **_FILES, help="rows of a word, a sentence and words that fit its place")
    add("--recall", action="store_true", help="index against exact search (default without files)")
    add("--encoding", default="utf-8", help="of the files (default: utf-8)")
    add(
        "--max-rank",
        type=whole_number(1),
        default=300_000,
        metavar="N",
        help="similarity, analogies: only the first N words (default: 300000, as gensim)",
    )
    add("--use-index", action="store_true", help="analogies: quicker, but approximate")
    add(
        "--method",
        choices=METHODS,
        action="append",
        default=[],
        help="senses, substitutes: only this context method; may be given again",
    )
    add("--language", default="en", help="substitutes: of the lemmas (default: en)")
    add("--queries", type=whole_number(1, 100_000), default=200, help="recall: of each kind (200)")
    add("-k", type=whole_number(1), default=10, help="recall: neighbors a query (default: 10)")
    add("--subset", type=text, metavar="NAME", help="recall: of this stored subset's index")


def _evaluate(client: Client, args: argparse.Namespace) -> None:
    from polyseme_server.evaluation.discrimination import score_senses
    from polyseme_server.evaluation.neighborhoods import score_neighborhoods
    from polyseme_server.evaluation.recall import measure_recall
    from polyseme_server.evaluation.sense_files import read_anchors, read_cases
    from polyseme_server.evaluation.substitute_files import read_substitutions
    from polyseme_server.evaluation.substitution import score_substitutions
    from polyseme_server.evaluation.word_files import read_analogies, read_pairs
    from polyseme_server.evaluation.word_tasks import score_analogies, score_pairs

    has_files = args.similarity or args.analogies or args.senses or args.substitutes
    if args.subset is not None and has_files:
        raise UserError("--subset is for recall alone; files are scored on the whole space")
    # A fault in any file shows before the long work starts.
    pair_files = {str(path): read_pairs(path, args.encoding) for path in args.similarity}
    analogy_files = {str(path): read_analogies(path, args.encoding) for path in args.analogies}
    sense_files = {str(path): read_cases(path, args.encoding) for path in args.senses}
    anchors = {str(path): read_anchors(path, args.encoding) for path in args.senses}
    substitute_files = {
        str(path): read_substitutions(path, args.encoding) for path in args.substitutes
    }

    report: dict[str, Any] = {}
    if args.recall or not has_files:
        report["recall"] = measure_recall(client, args.queries, args.k, args.subset)
    if pair_files:
        report["similarity"] = {
            name: score_pairs(client, pairs, args.max_rank) for name, pairs in pair_files.items()
        }
    if analogy_files:
        report["analogies"] = {
            name: score_analogies(client, questions, args.max_rank, exact=not args.use_index)
            for name, questions in analogy_files.items()
        }
    if sense_files:
        report["senses"] = {
            name: score_senses(client, cases, args.method) for name, cases in sense_files.items()
        }
    if any(anchors.values()):
        report["neighborhoods"] = {
            name: score_neighborhoods(client, cases, anchors[name], args.method)
            for name, cases in sense_files.items()
            if anchors[name]
        }
    if substitute_files:
        report["substitutes"] = {
            name: score_substitutions(client, cases, args.method, args.language)
            for name, cases in substitute_files.items()
        }
    if args.json:
        print_json(report)
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    tables: list[tuple[list[str], list[Any], str]] = []
    if "recall" in report:
        rows: list[Any] = [list(vars(each).values()) for each in report["recall"]]
        tables.append((["kind", "queries", "k", "recall"], rows, "Index recall"))
    if "similarity" in report:
        rows = [
            (name, each.pairs, each.covered, _figure(each.spearman), _figure(each.pearson))
            for name, each in report["similarity"].items()
        ]
        tables.append((["file", "pairs", "covered", "spearman", "pearson"], rows, "Similarity"))
    for name, sections in report.get("analogies", {}).items():
        rows = [
            (each.section, each.questions, each.covered, each.correct, _figure(each.accuracy))
            for each in sections
        ]
        headings = ["section", "questions", "covered", "correct", "accuracy"]
        tables.append((headings, rows, f"Analogies: {name}"))
    for name, result in report.get("senses", {}).items():
        rows = [[w.word, w.senses, w.sentences, *w.scores.values()] for w in result.words]
        totals = [sum(row[column] for row in rows) for column in (1, 2)]
        rows.append(["(all)", *totals, *result.scores.values()])
        headings = ["word", "senses", "sentences", *result.scores]
        tables.append((headings, rows, f"Sense discrimination: {name}"))
        for word, why in result.skipped.items():
            print_note(f"{name}: skipped {word}, which {why}")
    for measure in ("neighborhoods", "substitutes"):
        for name, scores in report.get(measure, {}).items():
            if rows := [list(vars(each).values()) for each in scores]:
                tables.append((list(vars(scores[0])), rows, f"{measure.capitalize()}: {name}"))
    for number, table in enumerate(tables):
        if number:
            print()
        print_table(*table)


def _figure(value: float | None) -> float | str:
    return "-" if value is None else value
