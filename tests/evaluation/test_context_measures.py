import json
from pathlib import Path

import numpy as np
import pytest

from polyseme_server.cli import main
from polyseme_server.errors import SourceError
from polyseme_server.evaluation.substitute_files import Substitution, read_substitutions
from polyseme_server.evaluation.substitution import score_substitutions
from support import make_space, serving

HELD_OUT = Path(__file__).parents[2] / "scripts" / "everyday" / "held_out.tsv"
CASE = Substitution("dogs", "Dogs bark, loudly", ["hound", "pup"], [], "dogs")


@pytest.mark.parametrize(
    "text",
    [
        'Sentence,Word,Substitutes\r\n"Dogs bark, loudly",dogs,"hound, pup"\r\n',
        "\ufeff# A title\nword\tsentence\tfit\tunfit\ndogs\tDogs bark, loudly\thound;pup\t\n",
        "word;sentence;fit\ndogs;Dogs bark, loudly;hound|pup\nword;sentence;fit\n",
        '{"word": "dogs", "sentence": "Dogs bark, loudly", "substitutes": ["hound", "pup"]}',
        '[{"target": "dogs", "context": "Dogs bark, loudly", "fit": "hound|pup"}]',
    ],
)
def test_every_shape_reads_alike(text, tmp_path):
    (tmp_path / "cases").write_text(text, encoding="utf-8")
    assert read_substitutions(tmp_path / "cases") == [CASE]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("dog,a dog barks,pup\n", "expected the columns word, sentence, substitutes"),
        ("word,sentence,fit\ndog,a dog, too,pup\n", "line 2: 4 cells"),
        ('{"word": "dog", "sentence": "a dog", "fit": []}', "line 1: there is no substitute"),
        ('[{"word": "dog", "sentence": "a dog", "fit": [1]}]', "item 1: expected a list"),
    ],
)
def test_a_fault_is_named(text, reason, tmp_path):
    (tmp_path / "cases").write_text(text, encoding="utf-8")
    with pytest.raises(SourceError, match=reason):
        read_substitutions(tmp_path / "cases")


def test_the_measures_equal_a_count_by_hand(tmp_path):
    pytest.importorskip("simplemma")
    words = ["dogs", "dog", "pups", "barks", "cat"]  # ever further from the first
    angles = np.arange(len(words)) / 4
    rows = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    cases = [CASE, CASE._replace(substitutes=["cat"], unfit=["bark"]), CASE._replace(word="zzqx")]
    with serving(make_space(tmp_path / "space", words, rows, senses=0)) as client:
        plain, *others = score_substitutions(client, cases)
    assert [each.method for each in others] == ["sum", "substitutes"]
    assert list(vars(plain).values()) == pytest.approx(["none", 3, 2, 0.5, 0.75, 0.1, 0.5])


def evaluate(starter, capsys, *options):
    assert main(["evaluate", "--server", starter.address, "--json", *map(str, options)]) == 0
    return json.loads(capsys.readouterr().out)


def test_context_beats_no_context_on_sentences_that_it_was_not_fitted_to(starter, capsys):
    pytest.importorskip("simplemma")
    report = evaluate(starter, capsys, "--substitutes", HELD_OUT, "--method", "default")
    plain, default = report["substitutes"][str(HELD_OUT)]
    assert default["fitting"] > plain["fitting"] + 0.08
    assert default["recall"] > plain["recall"]
    assert default["echo"] < 0.02


def test_anchors_tell_right_neighbors_from_wrong_ones(starter, capsys, tmp_path):
    senses = {
        "fruit": {"anchors": ["pear", "peach"], "sentences": ["a ripe apple", "bake an apple pie"]},
        "firm": {"anchors": ["ipad", "iphone"], "sentences": ["apple sells laptops and phones"]},
    }
    (path := tmp_path / "senses.json").write_text(json.dumps({"apple": senses}))
    report = evaluate(starter, capsys, "--senses", path, "--method", "default")
    plain, default = report["neighborhoods"][str(path)]
    assert plain["right"] == plain["wrong"] > 0.3  # The same ten words serve both senses.
    assert default["right"] > 0.7 > 0.1 > default["wrong"]
