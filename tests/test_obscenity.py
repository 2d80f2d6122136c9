import pytest

from polyseme_server.language.obscenity import is_obscene


@pytest.mark.parametrize(
    "word", ["porn", "MILFs", "pornstar", "clusterfuck", "fuuuuck", "teen-sex", "big_tits", "sexy."]
)
def test_forms_and_compounds_are_obscene(word):
    assert is_obscene(word)


def test_ordinary_words_that_hold_a_listed_one_are_not():
    words = "assess class Scunthorpe cocktail therapist grape analysis Essex title niggling lesbian"
    assert [word for word in [*words.split(), "", "猫"] if is_obscene(word)] == []
