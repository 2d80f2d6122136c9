"""The loops of a search that run over postings and tokens.

A query is a list of `terms`, each of which answers one query word: `owners` says which, ascending.
"""

import numpy as np

from polyseme_server.jit import kernel

Array = np.ndarray

_BLOCK = 8192  # Documents scored at a time, so that their scores stay in the cache.
_RUN = 32
_SIEVE = 4096
_PHRASE_GAP = 4  # Tokens. There is room for stop words, which a phrase leaves out.


def warm_up() -> None:
    """Compile the kernels, or load them, for arrays of the types that a collection maps."""

    def mapped(values: list, dtype: type) -> Array:
        return np.frombuffer(np.array(values, dtype).tobytes(), dtype)

    starts, tokens = mapped([0, 1], np.int64), mapped([0], np.int32)
    first, ones = np.zeros(1, np.int64), np.ones(1)
    weights, passing = mapped([1], np.float32), np.ones(1, np.bool_)
    best_documents(starts, tokens, weights, first, first, ones, passing, 1, 1)
    cosines(mapped([1], np.int8).reshape(1, 1), weights, first, np.ones(1, np.float32))
    phrase_shares(starts, tokens, first, np.zeros(2, np.int64))
    explain(tokens, mapped([0, 1], np.int32).reshape(1, 2), first, first, ones, 1)


@kernel
def best_documents(
    starts: Array,
    documents: Array,
    weights: Array,
    terms: Array,
    owners: Array,
    factors: Array,
    passing: Array,
    size: int,
    depth: int,
) -> tuple[Array, Array]:
    """Up to `depth` documents, ascending, and their scores. Ties go to the earlier document.

    A query word counts by the best of its terms. An empty `passing` lets every document pass.
    """
    cursors = starts[terms]
    totals, bests = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    found, scores = np.empty(2 * depth, np.int64), np.empty(2 * depth, np.float32)
    count, floor = 0, np.float32(0)
    for first in range(0, size, _BLOCK):
        last = min(first + _BLOCK, size)
        for n in range(len(terms)):
            at, end, factor = cursors[n], starts[terms[n] + 1], np.float32(factors[n])
            goes_on = n + 1 < len(terms) and owners[n + 1] == owners[n]
            is_alone = not goes_on and (n == 0 or owners[n - 1] != owners[n])
            while at < end and documents[at] < last:
                place, weight = np.uint32(documents[at] - first), factor * weights[at]
                if is_alone:
                    totals[place] += weight
                else:
                    bests[place] = max(bests[place], weight)
                at += 1
            cursors[n] = at
            if not (is_alone or goes_on):
                for i in range(_BLOCK):
                    totals[i] += bests[i]
                    bests[i] = 0
        for run in range(0, last - first, _RUN):
            above = 0  # This loop vectorises, and most runs have none.
            for i in range(_RUN):
                above += totals[np.uint32(run + i)] > floor
            for i in range(run, run + _RUN if above else run):
                if totals[i] > floor and (len(passing) == 0 or passing[first + i]):
                    found[count], scores[count] = first + i, totals[i]
                    count += 1
                    if count == 2 * depth:
                        count, floor = depth, _keep_best(found, scores, count, depth)
        totals.fill(0)
    if count > depth:
        _keep_best(found, scores, count, depth)
    return found[: min(count, depth)], scores[: min(count, depth)]


@kernel
def _keep_best(found: Array, scores: Array, count: int, depth: int) -> np.float32:
    """Move the best `depth` of `count` entries to the front, in order, and give their least."""
    # Positive floats are ordered as their bits are. np.partition would take seconds to compile.
    bits, least = scores.view(np.int32), 0
    for place in range(30, -1, -1):
        trial, reaching = np.int32(least | 1 << place), 0
        for at in range(count):
            reaching += bits[at] >= trial
        if reaching >= depth:
            least = int(trial)
    floor, ties, kept = np.float32(0), depth, 0
    for at in range(count):
        ties -= bits[at] > least
        if bits[at] == least:
            floor = scores[at]
    for at in range(count):
        if scores[at] > floor or (scores[at] == floor and ties > 0):
            ties -= scores[at] == floor
            found[kept], scores[kept] = found[at], scores[at]
            kept += 1
    return floor


@kernel
def cosines(codes: Array, steps: Array, documents: Array, direction: Array) -> Array:
    """Of some rows of int8 `codes` times their `steps`, to a float32 direction."""
    found = np.empty(len(documents), np.float32)
    for n, document in enumerate(documents):
        total, row = np.float32(0), codes[document]
        for i in range(len(row)):
            total += np.float32(row[i]) * direction[i]
        found[n] = total * steps[document]
    return found


@kernel
def phrase_shares(
    token_starts: Array, token_terms: Array, documents: Array, phrase: Array
) -> Array:
    """For each document, the share of the phrase's pairs of terms that it has in close order."""
    may_match = _sieve(phrase)
    shares = np.zeros(len(documents), np.float32)
    seen, paired = np.empty(len(phrase), np.int64), np.empty(len(phrase), np.bool_)
    for n, document in enumerate(documents):
        seen.fill(-_PHRASE_GAP - 1)
        paired.fill(False)
        for token in range(token_starts[document], token_starts[document + 1]):
            if may_match[token_terms[token] % _SIEVE]:
                for place in range(len(phrase)):
                    if phrase[place] == token_terms[token]:
                        seen[place] = token
                        paired[place] |= place > 0 and token - seen[place - 1] <= _PHRASE_GAP
        for place in range(1, len(phrase)):
            shares[n] += paired[place] / (len(phrase) - 1)
    return shares


@kernel
def _sieve(terms: Array) -> Array:
    """By a term's remainder, whether it may be among these. Most tokens need no further look."""
    may_match = np.zeros(_SIEVE, np.bool_)
    for term in terms:
        may_match[term % _SIEVE] = True
    return may_match


@kernel
def explain(
    token_terms: Array,
    token_spans: Array,
    terms: Array,
    owners: Array,
    values: Array,
    length: int,
) -> tuple[int, int, list[int], list[int]]:
    """For one document's tokens: the characters of its snippet, the marks in it, and its answers.

    Marks are starts and ends in turn, from the snippet's start. An answer is three numbers: the
    place of the term of greatest value that a query word has here, and the span that spells it.
    """
    tokens, places = _occurrences(token_terms, terms)
    first, last = _best_window(token_spans, tokens, places, values, length)
    start, end = token_spans[first, 0], token_spans[last, 1]
    while True:  # Widen by whole tokens, to both sides in turn.
        before = first, last
        if first > 0 and end - token_spans[first - 1, 0] <= length:
            first -= 1
            start = min(start, token_spans[first, 0])
        if last + 1 < len(token_terms) and token_spans[last + 1, 1] - start <= length:
            last += 1
            end = max(end, token_spans[last, 1])
        if (first, last) == before:
            break
    end = min(end, start + length)

    marks, answers = [0][:0], [0][:0]
    chosen = np.full(owners[-1] + 1, -1)  # an occurrence for each query word
    for n in range(len(tokens)):
        left, right = token_spans[tokens[n], 0], token_spans[tokens[n], 1]
        if start <= left < end and (len(marks) == 0 or left - start >= marks[-1]):
            marks.append(left - start)
            marks.append(min(right, end) - start)
        owner = owners[places[n]]
        if chosen[owner] < 0 or values[places[n]] > values[places[chosen[owner]]]:
            chosen[owner] = n
    for n in chosen:
        if n >= 0:
            answers.append(places[n])
            answers.append(token_spans[tokens[n], 0])
            answers.append(token_spans[tokens[n], 1])
    return start, end, marks, answers


@kernel
def _occurrences(token_terms: Array, terms: Array) -> tuple[list[int], list[int]]:
    """Aligned lists, in the text's order: a token, and the place in `terms` that it equals."""
    may_match = _sieve(terms)
    tokens, places = [0][:0], [0][:0]
    for token in range(len(token_terms)):
        if may_match[token_terms[token] % _SIEVE]:
            for place in range(len(terms)):
                if terms[place] == token_terms[token]:
                    tokens.append(token)
                    places.append(place)
    return tokens, places


@kernel
def _best_window(
    spans: Array, tokens: list[int], places: list[int], values: Array, length: int
) -> tuple[int, int]:
    """The first and last token of the stretch whose different terms are worth most."""
    inside = np.zeros(len(values), np.int64)
    left, worth, best, window = 0, 0.0, 0.0, (tokens[0], tokens[0])
    for right in range(len(tokens)):
        worth += values[places[right]] * (inside[places[right]] == 0)
        inside[places[right]] += 1
        while left < right and spans[tokens[right], 1] - spans[tokens[left], 0] > length:
            inside[places[left]] -= 1
            worth -= values[places[left]] * (inside[places[left]] == 0)
            left += 1
        if worth > best + 1e-9:
            best, window = worth, (tokens[left], tokens[right])
    return window
