"""A query with every word resolved. It is plain data, so it can cross a process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyseme_server.fields.filters import KeyFilter
from polyseme_server.methods.metric import Metric

_BELOW_A_TIE = 1e-6  # More than a float32's last digit: a tie may have the lower rank.


@dataclass(slots=True)
class Nearest:
    vector: np.ndarray  # as a Projection with these dimensions and this metric gives it
    dimensions: np.ndarray | None = None  # None for all
    subset: str | None = None  # the name that these dimensions are stored under
    exact: bool = False
    own_rank: int | None = None  # The vector is this entry's own, whose neighbors may be stored.
    metric: Metric = Metric.COSINE  # The indexes serve only the space's own.


@dataclass(slots=True)
class NearestCode:
    code: np.ndarray  # (senses,) float32 unit


@dataclass(slots=True)
class Cosmul:
    positive: np.ndarray  # (words, width) float32 units
    negative: np.ndarray


@dataclass(slots=True)
class TopOfDimension:
    dimension: int
    lowest: bool = False


@dataclass(slots=True)
class TopOfSense:
    sense: int


Goal = Nearest | NearestCode | Cosmul | TopOfDimension | TopOfSense


@dataclass(slots=True)
class Plan:
    goal: Goal
    k: int
    max_rank: int | None = None  # only ranks below this
    excluded: Sequence[int] = ()  # ranks, ascending
    allowed: np.ndarray | None = None  # ranks
    filter: KeyFilter | None = None
    floor: float = -np.inf  # Hits that score no more than this may be left out.
    with_fields: bool = False  # a hint that the hits' fields will be read

    @property
    def may_use_index(self) -> bool:
        goal = self.goal
        if not isinstance(goal, Nearest) or goal.exact or self.allowed is not None:
            return False
        return goal.dimensions is None or goal.subset is not None


class Ranked(NamedTuple):
    """Aligned lists, best first."""

    words: list[str]
    scores: list[float]
    ranks: list[int]

    def at_least(self, score: float) -> "Ranked":
        count = sum(each >= score for each in self.scores)
        return Ranked(self.words[:count], self.scores[:count], self.ranks[:count])


def narrowed(plan: Plan, found: Ranked) -> Plan:
    """For further segments, once one has answered. They then read few of their rows in full."""
    if not isinstance(plan.goal, Nearest) or len(found.scores) < plan.k:
        return plan
    floor = found.scores[-1] - _BELOW_A_TIE * max(abs(found.scores[-1]), 1e-30)
    return Plan(plan.goal, plan.k, plan.max_rank, plan.excluded, plan.allowed, plan.filter, floor)


def merge(plan: Plan, answers: Sequence[Ranked]) -> Ranked:
    """The best k of the segments' answers. Ties go to the lower rank."""
    if len(filled := [answer for answer in answers if answer.ranks]) == 1:
        return filled[0]
    sign = 1 if isinstance(plan.goal, TopOfDimension) and plan.goal.lowest else -1
    found = [(sign * score, rank, word) for each in answers for word, score, rank in zip(*each)]
    best = sorted(found)[: plan.k]
    return Ranked([hit[2] for hit in best], [sign * hit[0] for hit in best], [h[1] for h in best])
