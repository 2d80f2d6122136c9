"""Run the papers' experiments through the client, and write their figures and tables."""

import argparse
import json
import sys
from pathlib import Path

from experiments import contextualization, relations, reviews
from experiments.report import Report
from experiments.sentiwordnet import read_polarities
from polyseme import PolysemeError
from polyseme_server.cli.connect import add_connection_options, connect
from polyseme_server.errors import UserError
from polyseme_server.evaluation.sense_files import read_cases
from polyseme_server.starter import DATA


def run(args: argparse.Namespace) -> None:
    polarities = args.sentiwordnet and read_polarities(args.sentiwordnet)
    cases = args.senses and read_cases(args.senses)
    labelled = args.reviews and reviews.read_reviews(args.reviews)
    word_sets = json.loads((DATA / "word_sets.json").read_text(encoding="utf-8"))
    report = Report(args.out)
    with connect(args) as client:
        if client.describe().senses:
            contextualization.calibrated_senses(client, report)
            contextualization.compare_methods(client, report)
            if cases:
                contextualization.discrimination(client, report, cases)
        else:
            print("The first paper is left out: the space has no senses", file=sys.stderr)
        relations.good_and_bad(client, report)
        relations.heat_maps(client, report, word_sets)
        sentiment = relations.Sentiment(client, word_sets)
        relations.opposition(report, sentiment)
        if labelled:
            reviews.opposition(client, report, word_sets, labelled)
        else:
            print("Figure 4's trained curves are left out: they need --reviews", file=sys.stderr)
        relations.hypernyms(client, report, word_sets)
        if polarities:
            relations.polarity(report, sentiment, polarities)
        else:
            print("Figure 6 is left out: it needs --sentiwordnet", file=sys.stderr)
    report.save()
    print(f"Figures, tables.md and tables.json are in {args.out}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    add = parser.add_argument
    add("out", type=Path, metavar="OUT_DIR", help="the folder to write to")
    add("--sentiwordnet", type=Path, metavar="FILE", help="SentiWordNet_3.0.0.txt, for figure 6")
    add("--reviews", type=Path, metavar="DIR", help="movie reviews in pos/ and neg/, for figure 4")
    add("--senses", type=Path, metavar="FILE", help="labelled sentences to score the methods on")
    add_connection_options(parser)
    try:
        run(parser.parse_args())
    except (UserError, PolysemeError, OSError) as error:
        sys.exit(f"experiments: error: {error}")


if __name__ == "__main__":
    main()
