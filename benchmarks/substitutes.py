"""The time of Substitutes, beside Neighbors in the same sentence and beside the model alone.

    python -m benchmarks.substitutes SPACE_DIR SENTENCES [--context-model MODEL]
        [--earlier CHECKOUT ITS_SPACE_DIR]

SENTENCES is a file as for `polyseme evaluate --substitutes`. Those of 16 to 24 words are timed,
each once. With --earlier, Neighbors is also timed on that version of Polyseme.
"""

import argparse
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.harness import Report, health_check, serve, time_by_turns
from polyseme import Client
from polyseme_server.evaluation.substitute_files import read_substitutions
from polyseme_server.models.masked import MaskedModel
from polyseme_server.substitutes.answer import find_slot
from polyseme_server.substitutes.language_models import FullModel

BATCH = 50


def in_context(client: Client, case: tuple[str, str]) -> object:
    return client.neighbors(case[0], context=case[1])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("space", type=Path)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--context-model")
    parser.add_argument("--earlier", type=Path, nargs=2)
    args = parser.parse_args()
    with ExitStack() as stack:

        def connect(space: Path, *options: str, checkout: Path | None = None) -> Client:
            served = stack.enter_context(serve(space, "--no-http", *options, checkout=checkout))
            return stack.enter_context(Client(served.address))

        client, read = connect(args.space), read_substitutions(args.sentences, "utf-8")
        cases = {(c.word, c.sentence) for c in read if 16 <= len(c.sentence.split()) <= 24}
        cases = sorted(case for case in cases if case[0] in client)
        jobs = {
            "Neighbors in context": (partial(in_context, client), cases),
            "an empty call": (health_check(client.address), cases),
            "Substitutes": (lambda case: client.substitutes(*case), cases),
        }
        if args.earlier:
            earlier = connect(args.earlier[1], checkout=args.earlier[0])
            jobs["Neighbors in context, earlier"] = partial(in_context, earlier), cases
        if args.context_model:
            full = connect(args.space, "--context-model", args.context_model)
            model, pieces = MaskedModel(args.context_model), FullModel(args.context_model).pieces
            inputs = [pieces.around(find_slot(*case)) for case in cases]
            jobs["the full model alone"] = lambda given: model.logits(*given), inputs
            jobs["Substitutes by the full model"] = lambda case: full.substitutes(*case), cases
        timed = time_by_turns(jobs)
        batches = [cases[at : at + BATCH] for at in range(0, len(cases) - BATCH, BATCH)]
        (batch,) = time_by_turns({"": (client.substitutes_batch, batches)}).values()

    report = Report()
    for name, timing in timed.items():
        report.add(
            name, f"{timing}; {timing.median / timed['an empty call'].median:.2f}× an empty call"
        )
    report.add("Substitutes in a batch, each", f"{batch.median / BATCH * 1000:.3g} ms")
    peer = "Neighbors in context, earlier" if args.earlier else "Neighbors in context"
    report.at_most(f"Substitutes to {peer}", timed["Substitutes"].median / timed[peer].median, 2)
    if args.context_model:
        ratio = timed["Substitutes by the full model"].median / timed["the full model alone"].median
        report.at_most("Substitutes to the full model alone", ratio, 1.2)


if __name__ == "__main__":
    main()
