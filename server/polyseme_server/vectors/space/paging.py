"""Neighbors after an offset, and one for each value of a field.

Both search in rounds. A round leaves out the hits that were kept before it, and their whole groups.
So each round keeps a hit, however large a group is, and no entry is read twice.

The rounds do not depend on the offset. Pages with the same k are therefore slices of one list, and
join up even where the index misses a neighbor: it comes on a later page. But each miss shifts
all later pages by one place, so deep rounds are exact, and make up for the misses before them.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from polyseme_server.fields.filters import And, Not
from polyseme_server.fields.groups import group_keys, in_groups
from polyseme_server.fields.schema import Field
from polyseme_server.fields.values import Key
from polyseme_server.vectors.segments.plan import Nearest, Plan, Ranked, merge
from polyseme_server.vectors.space.neighbors import HITS_PER_KEPT, Query
from polyseme_server.vectors.space.space import Space

EXACT_AFTER = 250  # hits kept. A round is then so large that the index saves only half its time.

_LARGEST_ROUND = 10_000  # hits, unless the first round had more
_READ_AT_ONCE = 64  # entries' fields


def page(
    space: Space, query: Query, plan: Plan, found: Ranked, checkpoint: Callable[[], None]
) -> Ranked:
    """The query's k neighbors after its offset. `found` answers the plan, the first round."""
    field = space.schema.field(query.group_by, "group_by") if query.group_by else None
    kept: list[tuple[str, float, int]] = []
    groups: set[Key] = set()
    wanted, round_ = query.offset + query.k, plan
    while True:
        if query.min_score is not None:
            found = found.at_least(query.min_score)
        for hit, keys in zip(zip(*found), _groups(space, field, found.ranks, checkpoint)):
            if groups.isdisjoint(keys):
                groups.update(keys)
                kept.append(hit)
            if len(kept) == wanted:
                break
        if len(kept) == wanted or len(found.ranks) < round_.k:
            return _in_order(plan, kept[query.offset :])
        round_ = _next_round(plan, [rank for _, _, rank in kept], field, groups)
        checkpoint()
        (found,) = space.search([round_])


def _groups(
    space: Space, field: Field | None, ranks: list[int], checkpoint: Callable[[], None]
) -> Iterator[set[Key]]:
    """Of each entry. One that is in none is always kept."""
    if field is None:
        yield from (set() for _ in ranks)
        return
    for start in range(0, len(ranks), _READ_AT_ONCE):
        checkpoint()
        for text in space.fields(ranks[start : start + _READ_AT_ONCE]):
            yield group_keys(field, json.loads(text))


def _next_round(first: Plan, kept: list[int], field: Field | None, groups: set[Key]) -> Plan:
    tree = first.filter
    if field and groups:
        others = Not(in_groups(field, groups))
        tree = others if tree is None else And((tree, others))
    k = max(first.k, min(HITS_PER_KEPT * len(kept), _LARGEST_ROUND))
    goal = first.goal
    if len(kept) >= EXACT_AFTER and isinstance(goal, Nearest):
        goal = replace(goal, exact=True)
    return replace(first, goal=goal, k=k, excluded=sorted([*first.excluded, *kept]), filter=tree)


def _in_order(plan: Plan, hits: list[tuple[str, float, int]]) -> Ranked:
    """A later round may have found what an earlier one missed."""
    return merge(plan, [Ranked([word], [score], [rank]) for word, score, rank in hits])
