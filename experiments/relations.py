"""The second paper: interchangeable, opposite and relative relations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.svm import SVC

from experiments.report import Report, new_figure
from polyseme import Client
from polyseme_server.errors import UserError

WordSets = Mapping[str, list[str]]

# concept, its word set, the word left out
HYPERNYMS = [
    ("fruit", "fruits", "plum"),
    ("vegetable", "vegetables", "zucchini"),
    ("company", "companies", "Sony"),
]
_TABLED_K = (0, 10, 20, 50, 100, 200, 300)


class Sentiment:
    """The positive and negative words, and each model's order of the dimensions."""

    def __init__(self, client: Client, word_sets: WordSets) -> None:
        positive, negative = word_sets["positive"], word_sets["negative"]
        self.words = positive + negative
        self.z = np.array(client.vectors(self.words, standardized=True))  # (words, width)
        self.is_positive = np.arange(len(self.words)) < len(positive)
        self.ks = np.arange(1, self.z.shape[1] + 1)
        weights = SVC(kernel="linear").fit(self.z, self.is_positive).coef_[0]
        self.orders = {
            "opposite": client.opposite(positive, negative).top(len(self.ks)),
            "two-sided": client.opposite(positive, negative, two_sided=True).top(len(self.ks)),
            "SVM": np.argsort(-weights).tolist(),
            "SVM, absolute": np.argsort(-abs(weights)).tolist(),
        }

    def similarities(self, order: str) -> list[float]:
        """For each k, the mean cosine of positive to negative words on the top k dimensions."""
        means = []
        for k in self.ks:
            rows = self.z[:, self.orders[order][:k]]
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
            means.append(float(np.mean(rows[self.is_positive] @ rows[~self.is_positive].T)))
        return means


def good_and_bad(client: Client, report: Report) -> None:
    """Figure 1: a graph of the two words' neighbors."""
    found = {word: client.neighbors(word) for word in ("good", "bad")}
    hubs = {"good": -1.0, "bad": 1.0}
    shared = [word for word in found["good"].words if word in found["bad"].words]
    places = {word: (x, 0.0) for word, x in hubs.items()}
    heights = [
        sign * (0.4 + 0.6 * n / max(1, len(shared) // 2)) for n in range(5) for sign in (1, -1)
    ]
    places |= {word: (0.0, y) for word, y in zip(shared, heights)}
    for hub, x in hubs.items():
        own = [word for word in found[hub].words if word not in places]
        places |= {word: (2.6 * x, y) for word, y in zip(own, np.linspace(1, -1, len(own)))}

    figure = new_figure(7, 3.2)
    axes = figure.add_subplot(xlim=(-3, 3), ylim=(-1.1, 1.1))
    axes.set_axis_off()
    centered: dict[str, Any] = {"ha": "center", "va": "center"}
    for hub, neighbors in found.items():
        for word, score, _ in neighbors:
            ends = np.array([places[hub], places[word]])
            axes.plot(*ends.T, color="silver", linewidth=1)
            x, y = np.average(ends, axis=0, weights=(1, 1 if word in hubs else 1.6))
            axes.text(x, y, f"{score:.2f}", size=7, bbox={"color": "white", "pad": 1}, **centered)
    for word, (x, y) in places.items():
        color = {"good": "palegreen", "bad": "lightsalmon"}.get(word, "whitesmoke")
        axes.text(x, y, word, bbox={"boxstyle": "round", "facecolor": color}, **centered)
    report.add_figure("good-and-bad", figure)
    rows = [(*good[:2], *bad[:2]) for good, bad in zip(*found.values())]
    report.add_table("good-and-bad", ["good", "cosine to good", "bad", "cosine to bad"], rows)


def heat_maps(client: Client, report: Report, word_sets: WordSets) -> None:
    """Figure 3: four sets on the ten dimensions where the positive words are interchangeable."""
    top = client.interchangeable(word_sets["positive"]).top(10)
    names = ["positive", "negative", "fruits", "companies"]
    maps = [np.array(client.vectors(word_sets[name], standardized=True))[:, top] for name in names]
    figure = new_figure(8, 3.4)
    for axes, name, values in zip(figure.subplots(1, len(names)), names, maps):
        image = axes.imshow(values, "RdBu_r", vmin=-3, vmax=3, aspect="auto")
        axes.set_xticks(range(len(top)), map(str, top), rotation=90, size=7)
        axes.set(title=f"{name} ({len(values)})", yticks=[], xlabel="dimension")
    figure.colorbar(image, ax=figure.axes, label="standardised value")
    report.add_figure("heat-maps", figure)
    means = np.array([values.mean(axis=0) for values in maps])
    rows = zip(names, abs(means).mean(axis=1).tolist(), np.corrcoef(means)[0].tolist())
    report.add_table("heat-maps", ["set", "size of the means", "correlation with positive"], rows)


def opposition(report: Report, sentiment: Sentiment) -> None:
    """Figure 4: the mean cosine of positive to negative words on the top k dimensions."""
    curves = {name: sentiment.similarities(name) for name in sentiment.orders}
    add_curves(report, "opposite", sentiment.ks, curves, "mean cosine, positive to negative")


def hypernyms(client: Client, report: Report, word_sets: WordSets) -> None:
    """Figure 5: the concept's rank for a word that the relation has not seen."""
    facts = client.describe()
    deepest = min(facts.limits["k"], facts.size)

    def rank(concept: str, members: list[str], word: str, top: int) -> int:
        """Counted from 1. A concept past the server's limit for k gets that limit plus 1."""
        (spelled,) = client.vectors([concept]).words
        for k in (min(100, deepest), deepest):
            found = client.apply_relative(concept, members, word, k, top_dimensions=top).words
            if spelled in found:
                return found.index(spelled) + 1
        return deepest + 1

    ks = np.unique(np.minimum([*range(0, 100, 2), *range(100, 301, 20)], facts.dimensions))
    curves = {}
    for concept, name, word in HYPERNYMS:
        members = [member for member in word_sets[name] if member != word]
        curves[f"{word} → {concept}"] = [rank(concept, members, word, k) for k in ks.tolist()]
    add_curves(report, "hypernyms", ks, curves, "rank of the concept", scale="log")
    firsts = [
        (name, next((int(k) for at, k in enumerate(ks) if max(ranks[at:]) == 1), "never"))
        for name, ranks in curves.items()
    ]
    report.add_table("hypernyms-first", ["word", "first from k"], firsts)


def polarity(report: Report, sentiment: Sentiment, polarities: Mapping[str, float]) -> None:
    """Figure 6: the correlation of polarity with a word's length on the top k dimensions."""
    known = [word in polarities for word in sentiment.words]
    values = [polarities[word] for word in sentiment.words if word in polarities]
    if len(set(values)) < 2:
        raise UserError("--sentiwordnet: the file has too few of the paper's words")
    z = sentiment.z[known]
    measures = {
        f"{name}, length": np.sqrt(np.cumsum(z[:, sentiment.orders[name]] ** 2, axis=1))
        for name in ("opposite", "SVM")
    }
    # A length has no sign, so it cannot tell very good from very bad. The sum can.
    measures["opposite, sum"] = np.cumsum(z[:, sentiment.orders["opposite"]], axis=1)
    curves = {name: np.corrcoef(values, by_k.T)[0, 1:].tolist() for name, by_k in measures.items()}
    label = f"correlation with polarity, {len(values)} words"
    add_curves(report, "polarity", sentiment.ks, curves, label)


def add_curves(
    report: Report,
    name: str,
    ks: np.ndarray,
    curves: Mapping[str, list],
    label: str,
    scale: str = "linear",
) -> None:
    """A figure of the curves against k, and a table of a few of their points."""
    figure = new_figure(6, 3.2)
    axes = figure.add_subplot(xlabel="top k dimensions", ylabel=label, yscale=scale)
    for curve, values in curves.items():
        axes.plot(ks, values, label=curve)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    report.add_figure(name, figure)
    rows = [row for row in zip(ks.tolist(), *curves.values()) if row[0] in _TABLED_K]
    report.add_table(name, ["k", *curves], rows)
