"""The starter space's real vectors, against gensim and against what the words mean."""

import numpy as np
import pytest

from oracle import assert_ranking, standardized, unit
from polyseme import NotFoundError
from polyseme_server.starter import DATA, read_starter

PIE = "She baked an apple pie."
PHONES = "Apple released new software for its phones"


@pytest.fixture(scope="module")
def gensim():
    batch = read_starter()
    vectors = pytest.importorskip("gensim.models").KeyedVectors(300)
    vectors.add_vectors(batch.words, batch.rows)
    return vectors


def test_the_starter_is_small_and_has_the_papers_words(starter, word_sets):
    assert sum(file.stat().st_size for file in DATA.glob("*.*")) <= 16_000_000
    for words in word_sets.values():
        assert starter.vectors(words).words == [word.lower() for word in words]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [(["apple"], []), (["king", "woman"], ["man"]), ([("paris", 2.0), ("rain", 0.5)], ["france"])],
)
def test_exact_equals_gensim(starter, gensim, positive, negative):
    expected = gensim.most_similar(positive, negative, topn=25)
    found = starter.neighbors(positive=positive, negative=negative, k=25, exact=True)
    assert found.words == [word for word, _ in expected]
    assert [item.score for item in found] == pytest.approx([s for _, s in expected], abs=1e-5)


@pytest.mark.parametrize(("k", "max_rank"), [(10, None), (10, 1000), (10, 30_000), (50, None)])
def test_the_index_has_its_recall_and_exact_scores(starter, gensim, k, max_rank):
    rows = np.random.default_rng(7).choice(len(gensim), 400, replace=False)
    points = gensim.get_normed_vectors()
    cosines = points[rows] @ points[:max_rank].T
    words = [gensim.index_to_key[row] for row in rows]
    right = 0
    for row, scores, found in zip(
        rows, cosines, starter.neighbors_batch(words, k, max_rank=max_rank)
    ):
        truth = [rank for rank in np.argsort(-scores)[: k + 1] if rank != row][:k]
        right += len(set(truth) & {item.rank for item in found})
        np.testing.assert_allclose(
            [i.score for i in found], scores[[i.rank for i in found]], atol=1e-5
        )
    assert right / (k * len(rows)) >= 0.98
    assert starter.describe().index.startswith("IVF")
    assert starter.describe().recall >= 0.98


@pytest.mark.parametrize("kind", ["analogy", "blend", "noisy"])
@pytest.mark.parametrize("k", [1, 10, 13])
def test_vectors_that_are_no_word_keep_the_recall(starter, gensim, kind, k):
    random, points = np.random.default_rng(11), gensim.get_normed_vectors()
    a, b, c = points[random.integers(len(points), size=(3, 600))]
    noise = unit(random.standard_normal(a.shape))
    vectors = {"analogy": a + b - c, "blend": a + 0.8 * b + 0.6 * c, "noisy": a + noise / 2}[kind]
    truth = np.argpartition(-vectors @ points.T, k)[:, :k]
    found = [[item.rank for item in ranking] for ranking in starter.neighbors_batch(vectors, k)]
    assert all(len(set(ranks)) == k for ranks in found)
    assert np.mean([np.isin(*pair) for pair in zip(truth, found)]) >= 0.98


def test_a_subset_in_the_request_equals_numpy(starter, gensim, word_sets):
    dimensions = starter.interchangeable(word_sets["fruits"]).top(50)
    points = unit(standardized(gensim.vectors)[:, dimensions])
    for word in ("apple", "the", "zucchini"):
        row = gensim.key_to_index[word]
        found = starter.neighbors(word, k=40, dimensions=dimensions)
        assert_ranking(found, points @ points[row], 40, np.arange(len(points)) != row)


def test_a_batch_answers_as_single_calls_do(starter):
    queries = [
        {"word": "apple", "context": PIE},
        {"word": "apple", "context": PIE, "method": "product"},
        {"positive": ["king", "woman"], "negative": "man", "k": 3},
        {"word": "pear", "dimensions": [1, 2, 3]},
        {"vector": starter.vectors("river")[0]},
    ]
    assert starter.neighbors_batch(queries) == [starter.neighbors(**query) for query in queries]


def test_apple_follows_its_context(starter):
    fruit = set(starter.neighbors("apple", context=PIE).words)
    company = set(starter.neighbors("apple", context=PHONES).words)
    assert len(fruit & {"apples", "pear", "peach", "pie", "strawberry", "cake", "blueberry"}) >= 2
    assert {"iphone", "ipad"} <= company
    assert not fruit & company


@pytest.mark.parametrize("method", ["default", "sum", "product"])
def test_every_method_reports_the_senses_before_and_after(starter, method):
    def share_of_computers(context):
        senses = starter.contextualize("apple", context, method, all_senses=True).senses
        about = [s for s in senses if {"iphone", "ipad", "ipod", "ios", "macbook"} & set(s.words)]
        return sum(s.after for s in about) / sum(s.after for s in senses)

    assert share_of_computers("apple makes the iphone and ipad") > 2 * share_of_computers(PIE)


def test_neighbors_in_context_are_those_of_the_reported_vector(starter):
    vector = starter.contextualize("apple", PHONES).vector
    by_vector = starter.neighbors(vector=vector, exclude="apple", exact=True)
    assert starter.neighbors("apple", context=PHONES, exact=True).words == by_vector.words


def test_a_word_has_a_few_meanings_each_with_its_own_neighbors(starter):
    senses = starter.contextualize("apple").senses
    assert 2 <= len(senses) <= 6
    assert all(sense.before == sense.after and sense.words for sense in senses)
    neighborhoods = [set(starter.neighbors("apple", sense=sense.id).words) for sense in senses]
    assert any("pear" in words and "ipad" not in words for words in neighborhoods)
    assert any("ipad" in words and "pear" not in words for words in neighborhoods)


def test_discriminate(starter):
    labels = {
        "fruit": ["I ate a ripe apple from the orchard", ["juice", "pear"]],
        "company": ["Apple sells laptops", "shares of Apple rose"],
    }
    assert starter.discriminate("apple", PIE, labels).label == "fruit"
    result = starter.discriminate("Apple", PHONES, labels)
    assert (result.label, result.word) == ("company", "apple")
    assert result.scores["company"] > result.scores["fruit"]


def test_context_composes_with_similarity_and_subsets(starter):
    pairs = [("apple", "pear"), ("apple", "microsoft")]
    for dimensions in (None, range(150)):
        fruit = starter.similarity(pairs, PIE, dimensions=dimensions)
        company = starter.similarity(pairs, PHONES, dimensions=dimensions)
        assert fruit[0] - fruit[1] > company[0] - company[1]
    assert "iphone" in starter.neighbors("apple", context=PHONES, dimensions=range(150)).words


@pytest.mark.parametrize("method", ["default", "sum", "product"])
def test_similarity_in_a_context_is_the_score_among_the_neighbors(starter, method):
    found = starter.neighbors("apple", context=PIE, method=method)
    scores = starter.similarity([("apple", word) for word in found.words], PIE, method)
    assert scores == pytest.approx([item.score for item in found], abs=1e-3)


def test_a_context_moves_a_word_away_from_its_other_sense(starter):
    pairs = [("apple", "microsoft"), ("apple", "pear")]
    plain, ripe = starter.similarity(pairs), starter.similarity(pairs, "a ripe apple")
    assert ripe[0] < plain[0]
    assert ripe[1] > plain[1]


def test_a_relative_relation_finds_the_concept(starter, word_sets):
    members = [word for word in word_sets["fruits"] if word != "plum"]
    assert starter.apply_relative("fruit", members, "plum")[0].word == "fruit"


def test_a_misspelling_gets_suggestions(starter):
    with pytest.raises(NotFoundError, match="did you mean 'zucchini'") as raised:
        starter.interchangeable(["carrot", "zuchini"])
    assert raised.value.suggestions[0] == "zucchini"
    assert raised.value.field == "relation.interchangeable.words"


@pytest.mark.parametrize(
    "filters", [{}, {"k": 3, "max_rank": 9000}, {"exclude": ["apples", "ipad"]}]
)
def test_stored_answers_are_those_of_a_search(starter, filters):
    """Words have stored neighbors, which a vector never uses."""
    exclude = ["apple", *filters.get("exclude", [])]
    searched = starter.neighbors(
        vector=starter.vectors("apple")[0], **filters | {"exclude": exclude}
    )
    assert starter.neighbors("apple", **filters) == searched


def test_vectors_unlike_any_word_keep_the_recall(starter, gensim):
    vectors = np.random.default_rng(0).standard_normal((100, 300))
    truth = np.argsort(-vectors @ gensim.get_normed_vectors().T)[:, :10]
    found = [[item.rank for item in ranking] for ranking in starter.neighbors_batch(vectors)]
    assert np.mean([np.isin(*pair) for pair in zip(truth, found)]) >= 0.98


def test_a_batch_too_large_for_one_message_is_split(starter, gensim):
    found = starter.neighbors_batch(gensim.vectors[:4000], k=1, allow=["the", "apple"])
    assert len(found) == 4000
    assert found[-1] == starter.neighbors(vector=gensim.vectors[3999], k=1, allow=["the", "apple"])


def test_a_contextualized_vector_works_in_a_subset(starter):
    vector = starter.contextualize("apple", PHONES).vector
    by_vector = starter.neighbors(vector=vector, dimensions=range(100), exclude="apple")
    by_context = starter.neighbors("apple", context=PHONES, dimensions=range(100))
    assert len(set(by_vector.words) & set(by_context.words)) >= 9
