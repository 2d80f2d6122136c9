"""The first paper: sparse contextualization (Jang, Myaeng and Kim)."""

import numpy as np

from experiments.report import Report, new_figure
from polyseme import Client
from polyseme_server.evaluation.discrimination import score_senses
from polyseme_server.evaluation.sense_files import Cases

WORD = "apple"
# The second paper's two sentences.
CONTEXTS = {"fruit": "Apple is an edible fruit.", "company": "Apple is a technology company."}
_COLORS = {"no context": "tab:gray", "fruit": "tab:green", "company": "tab:blue"}
_SENSES_SHOWN = 6
_FREQUENT = 50_000


def calibrated_senses(client: Client, report: Report) -> None:
    """Figure 3, by the paper's method and by ours."""
    methods = ["product", "default"]
    figure, rows = new_figure(7, 5.6), []
    for axes, method in zip(figure.subplots(2, sharex=True), methods):
        labels: dict[int, str] = {}
        weights: dict[str, dict[int, float]] = {name: {} for name in _COLORS}
        for name, context in CONTEXTS.items():
            for sense in client.contextualize(WORD, context, method, all_senses=True).senses:
                labels[sense.id] = " ".join(sense.words[:3])
                weights["no context"][sense.id] = sense.before
                weights[name][sense.id] = sense.after
        # The methods scale their codes differently, so all are shown at length 1.
        ids = list(labels)
        codes = np.array([[each.get(id_, 0) for id_ in ids] for each in weights.values()])
        codes /= np.linalg.norm(codes, axis=1, keepdims=True)  # (contexts, senses)
        shown = np.argsort(-codes.max(axis=0), kind="stable")[:_SENSES_SHOWN]
        places = np.arange(len(shown))
        for offset, code, (name, color) in zip((-0.27, 0, 0.27), codes, _COLORS.items()):
            axes.barh(places + offset, code[shown], 0.27, color=color, label=name)
        axes.set_yticks(places, [labels[ids[at]] for at in shown])
        axes.invert_yaxis()
        axes.set_title(method)
        rows += [(method, ids[at], labels[ids[at]], *codes[:, at].tolist()) for at in shown]
    axes.set_xlabel(f"weight in the code of {WORD}, scaled to length 1")
    axes.legend(loc="lower right")
    report.add_figure("apple-senses", figure)
    report.add_table("apple-senses", ["method", "sense", "label", *_COLORS], rows)


def compare_methods(client: Client, report: Report) -> None:
    rows = [("none", "none", ", ".join(client.neighbors(WORD, 8, max_rank=_FREQUENT).words))]
    for name, context in CONTEXTS.items():
        for method in ("product", "sum", "default"):
            found = client.neighbors(WORD, 8, context, method, max_rank=_FREQUENT)
            rows.append((name, method, ", ".join(found.words)))
    report.add_table("apple-neighbors", ["context", "method", "neighbors"], rows)


def discrimination(client: Client, report: Report, cases: Cases) -> None:
    """The paper's task, which it shows for one word only."""
    result = score_senses(client, cases)
    rows = [[word.word, *word.scores.values()] for word in result.words]
    rows.append(["(all)", *result.scores.values()])
    report.add_table("discrimination", ["word", *result.scores], rows)
