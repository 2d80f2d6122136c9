"""The commands that ask about words: neighbors, substitutes, senses, relations and the like."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from polyseme import METHODS, Client
from polyseme.results import Neighbors, Ranking
from polyseme_server.cli.arguments import (
    expand_words,
    filter_test,
    numbers,
    text,
    vector,
    whole_number,
)
from polyseme_server.cli.connect import add_connection_options, connect
from polyseme_server.cli.output import bar, print_json, print_note, print_table
from polyseme_server.errors import UserError

_WORDS: dict[str, Any] = {"nargs": "+", "type": text, "metavar": "WORD"}
_FILES = "@FILE stands for the words in a file."
_ENCODING = {"default": "utf-8", "help": "of each @FILE (default: utf-8)"}


def register(commands: argparse._SubParsersAction) -> None:
    add = add_query_command(commands, "neighbors", "the words nearest to some words", _neighbors)
    add("words", nargs="*", type=text, metavar="WORD", help=_FILES)
    add("--vector", type=vector, metavar="JSON", help="instead of words, as in [0.5,-1,2]")
    add("--negative", **_WORDS, default=[], help="words to be far from")
    _add_context_options(add)
    add("--sense", type=whole_number(0), metavar="ID", help="one of the word's senses")
    add("--dimensions", type=numbers, metavar="LIST", help="compare only these, as in 3,17,40-49")
    add("--subset", type=text, metavar="NAME", help="compare only a stored subset's dimensions")
    _add_ranking_options(add)
    _add_field_options(add)
    add("--group-by", type=text, metavar="FIELD", help="only the nearest for each of its values")
    add("--offset", type=whole_number(0), metavar="N", help="skip this many")
    add("--allow", **_WORDS, help="the only words that may be neighbors")
    add("--exclude", **_WORDS, default=[], help="words that may not be")
    add("--min-score", type=float, metavar="SCORE", help="drop neighbors that score less")
    add("--exact", action="store_true", help="bypass the index")
    add("--encoding", **_ENCODING)

    summary = "the words that could stand in a word's place in a sentence"
    add = add_query_command(commands, "substitutes", summary, _substitutes)
    add("word", type=text)
    add("sentence", type=text)
    add("--at", type=whole_number(0), metavar="OFFSET", help="where a repeated word starts")
    _add_ranking_options(add)

    add = add_query_command(commands, "senses", "a word's senses, alone or in a context", _senses)
    add("word", type=text)
    _add_context_options(add)
    add("--all", action="store_true", help="every sense of the word's code, unmerged")

    add = add_query_command(commands, "top-words", "the top words of dimensions or senses", _top)
    add("--dimension", type=numbers, default=[], metavar="LIST", help="as in 7 or 3,17,40-49")
    add("--sense", type=numbers, default=[], metavar="LIST", help="senses instead of dimensions")
    add("--lowest", action="store_true", help="start from a dimension's low end")
    _add_ranking_options(add)
    _add_field_options(add)

    add = add_query_command(commands, "relation", "the dimensions that word sets stress", _relation)
    add("kind", choices=["interchangeable", "opposite", "relative"])
    add("words", **_WORDS, help=f"for relative, the concept and then its members. {_FILES}")
    add("--negative", **_WORDS, default=[], help="opposite: the other set")
    add("--two-sided", action="store_true", help="opposite: separate the sets either way round")
    add("--apply", type=text, metavar="WORD", help="relative: find this word's concept")
    add("--top", type=whole_number(0), metavar="K", help="dimensions to show (10) or to apply")
    add("--encoding", **_ENCODING)
    _add_ranking_options(add)

    add_query_command(commands, "info", "facts about a space", _info)


def add_query_command(
    commands: argparse._SubParsersAction,
    name: str,
    summary: str,
    answer: Callable[[Client, argparse.Namespace], None],
) -> Callable[..., Any]:
    """Add a command that shows what a client is told, and give its `add_argument`."""
    add = add_client_command(commands, name, summary, f"Show {summary}.", answer)
    add("--json", action="store_true", help="print JSON instead of a table")
    return add


def add_client_command(
    commands: argparse._SubParsersAction,
    name: str,
    summary: str,
    description: str,
    answer: Callable[[Client, argparse.Namespace], None],
) -> Callable[..., Any]:
    """Add a command that works through a client, and give its `add_argument`."""

    def run(args: argparse.Namespace) -> None:
        with connect(args) as client:
            answer(client, args)

    parser = commands.add_parser(name, help=summary, description=description)
    add_connection_options(parser)
    parser.set_defaults(run=run)
    return parser.add_argument


def _add_context_options(add: Callable[..., Any]) -> None:
    add("--context", type=text, metavar="TEXT", help="a sentence that selects the word's sense")
    add("--method", choices=METHODS, help="how the context is applied")


def _add_ranking_options(add: Callable[..., Any]) -> None:
    add("-k", type=whole_number(1), help="how many words (default: 10)")
    add("--max-rank", type=whole_number(1), metavar="N", help="only among the first N words")


def add_filter_option(add: Callable[..., Any]) -> None:
    meaning = (
        "FIELD=VALUE, or with != < <= > >= *= (contains) ^= (starts with), or a filter in JSON; "
        "give it again for another"
    )
    add("--filter", type=filter_test, action="append", default=[], metavar="TEST", help=meaning)


def given_filters(args: argparse.Namespace) -> dict[str, Any] | None:
    """All that `--filter` gave, as one."""
    return {"$and": args.filter} if args.filter else None


def _add_field_options(add: Callable[..., Any]) -> None:
    add_filter_option(add)
    add("--with-fields", action="store_true", help="show each entry's fields")


def _field_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"filters": given_filters(args), "with_fields": args.with_fields}


def _print_ranking(ranking: Ranking) -> None:
    if ranking.fields is None:
        return print_table(["word", "score", "rank"], ranking)
    texts = (json.dumps(fields, ensure_ascii=False) for fields in ranking.fields)
    rows = [(*scored, fields) for scored, fields in zip(ranking, texts)]
    return print_table(["word", "score", "rank", "fields"], rows)


def _neighbors(client: Client, args: argparse.Namespace) -> None:
    found = client.neighbors(
        positive=expand_words(args.words, args.encoding),
        negative=expand_words(args.negative, args.encoding),
        vector=args.vector,
        k=args.k,
        context=args.context,
        method=args.method,
        sense=args.sense,
        dimensions=args.dimensions,
        subset=args.subset,
        max_rank=args.max_rank,
        allow=args.allow and expand_words(args.allow, args.encoding),
        exclude=expand_words(args.exclude, args.encoding),
        min_score=args.min_score,
        exact=args.exact,
        group_by=args.group_by,
        offset=args.offset,
        **_field_options(args),
    )
    _show_neighbors(found, args, args.context)


def _substitutes(client: Client, args: argparse.Namespace) -> None:
    found = client.substitutes(args.word, args.sentence, args.k, args.at, args.max_rank)
    if args.json:
        print_json({"substitutes": found} | vars(found))
        return
    _note_reading(found.resolved, [])
    if found.model == "senses":
        print_note("no language model read the sentence; --context-model gives this space one")
    _print_ranking(found)


def _senses(client: Client, args: argparse.Namespace) -> None:
    result = client.contextualize(args.word, args.context, args.method, all_senses=args.all)
    if args.json:
        print_json(result)
        return
    _note_reading({args.word: result.word}, result.skipped_words)
    _note_context(args.context, result.context_applied)
    largest = max((max(sense.before, sense.after) for sense in result.senses), default=0)
    strengths = ["before", "after"] if args.context else ["before"]
    rows = [
        [
            sense.id,
            *(bar(getattr(sense, name), largest) for name in strengths),
            " ".join(sense.words),
        ]
        for sense in result.senses
    ]
    print_table(["sense", *(strengths if args.context else ["strength"]), "label"], rows)


def _top(client: Client, args: argparse.Namespace) -> None:
    if bool(args.dimension) == bool(args.sense):
        raise UserError("give either --dimension or --sense")
    rankings = client.top_words_batch(
        args.dimension,
        args.k,
        senses=args.sense,
        lowest=args.lowest,
        max_rank=args.max_rank,
        **_field_options(args),
    )
    kind, ids = ("sense", args.sense) if args.sense else ("dimension", args.dimension)
    if args.json:
        listed = zip(ids, rankings)
        print_json([{kind: id_, "words": each} | vars(each) for id_, each in listed])
    elif len(rankings) == 1:
        _print_ranking(rankings[0])
    else:
        print_table([kind, "words"], zip(ids, (" ".join(ranking.words) for ranking in rankings)))


def _relation(client: Client, args: argparse.Namespace) -> None:
    if args.kind != "opposite" and (args.negative or args.two_sided):
        raise UserError("--negative and --two-sided are for the opposite relation")
    if args.kind != "relative" and args.apply is not None:
        raise UserError("--apply is for the relative relation")
    if args.apply is None and (args.k or args.max_rank):
        raise UserError("-k and --max-rank go with --apply; --top sets how many dimensions show")
    words = expand_words(args.words, args.encoding)
    if args.apply is not None:
        found = client.apply_relative(
            words[0], words[1:], args.apply, args.k, top_dimensions=args.top, max_rank=args.max_rank
        )
        _show_neighbors(found, args, None)
        return
    if args.kind == "opposite":
        result = client.opposite(words, expand_words(args.negative, args.encoding), args.two_sided)
    elif args.kind == "relative":
        result = client.relative(words[0], words[1:])
    else:
        result = client.interchangeable(words)
    top = result.top(10 if args.top is None else args.top)
    if args.json:
        print_json({"top": top} | vars(result))
    else:
        _note_reading(result.resolved, [])
        print_table(["dimension", "score"], [(at, result.scores[at]) for at in top])


def _info(client: Client, args: argparse.Namespace) -> None:
    facts = client.describe()
    if args.json:
        print_json(facts)
        return
    rows = [
        (
            name.replace("_", " "),
            ", ".join(map(str, value if isinstance(value, list | dict) else [value])),
        )
        for name, value in vars(facts).items()
        if value and name != "limits" and value != [facts.name]
    ]
    print_table(["", ""], rows)


def _show_neighbors(found: Neighbors, args: argparse.Namespace, context: str | None) -> None:
    if args.json:
        print_json({"neighbors": found} | vars(found))
        return
    _note_reading(found.resolved, found.skipped_words)
    _note_context(context, found.context_applied)
    _print_ranking(found)


def _note_reading(resolved: dict[str, str], skipped: list[str]) -> None:
    for asked, word in resolved.items():
        if asked != word:
            print_note(f"{asked} was read as {word}")
    if skipped:
        print_note(f"skipped, not in the space: {', '.join(skipped)}")


def _note_context(context: str | None, applied: bool) -> None:
    if context is not None and not applied:
        print_note("the context told nothing about the word; this is the answer without it")
