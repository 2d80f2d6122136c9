"""Slips that would otherwise pass for a success."""

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError
from polyseme_server.api import costs
from polyseme_server.cli import main


@pytest.fixture
def shop(tmp_path):
    with polyseme.create(tmp_path / "items", 2) as space:
        space.upsert(["a"], [[1, 2]], [{"brand": "Acme", "$ref": {"to": 1}}])
        space.create_collection("shop", language="en")
        space.upsert_documents([{"id": "brand", "text": "lamp", "brand": "Acme"}])
        yield space


def test_a_filter_given_as_ids_deletes_nothing(shop):
    with pytest.raises(InvalidArgumentError, match="filters="):
        shop.delete_documents({"brand": "Bolt"})
    assert shop.count_documents() == 1


def test_an_operator_is_not_stored_as_a_field(shop):
    with pytest.raises(InvalidArgumentError, match=r"no operator '\$set'"):
        shop.update_fields("a", {"$set": {"price": 5}})
    with pytest.raises(InvalidArgumentError, match=r"no operator '\$inc'"):
        shop.update_documents([{"id": "brand", "$inc": {"price": 5}}])
    shop.update_fields("a", {"$ref": {"to": 2}})
    assert shop.fields("a") == [{"brand": "Acme", "$ref": {"to": 2}}]


def test_a_nan_among_the_fields_is_named(shop):
    with pytest.raises(InvalidArgumentError, match=r"'a' .* NaN .* write None"):
        shop.update_fields("a", {"price": np.float32("nan")})


def test_the_command_does_not_pretend_to_change_an_id(shop, tmp_path, capsys):
    target = ["--space", str(tmp_path / "items"), "--collection", "shop"]
    assert main(["update", "brand", "--set", "id=9", *target]) == 1
    assert "id cannot be changed" in capsys.readouterr().err


def test_a_deletion_has_the_same_budget_as_a_count(shop, monkeypatch):
    monkeypatch.setattr(costs, "_REREAD_RECORD", 1000)
    for call in (shop.count, shop.delete):
        with pytest.raises(polyseme.PolysemeError, match="call_seconds"):
            call(filters={"brand": {"$contains": "cm"}})
    assert shop.count() == 1


def test_a_space_for_documents_says_that_it_has_no_dimensions(tmp_path):
    with (
        polyseme.create(tmp_path / "site") as space,
        pytest.raises(InvalidArgumentError, match="the space has none"),
    ):
        space.top_words(0)
