"""Merging changes into a record's fields."""

import copy

import pytest

from polyseme_server.fields.changes import merged_fields


@pytest.mark.parametrize(
    ("fields", "changes", "expected"),
    [
        ({"a": 1, "b": 2}, {"a": 3, "c": 4}, {"a": 3, "b": 2, "c": 4}),
        ({"a": {"x": 1, "y": 2}}, {"a": {"x": None}}, {"a": {"x": None}}),
        ({"a": 1, "b": None}, {"a": None, "c": None}, {"b": None}),
        ({"Price": 1, "b": 2, "PRICE": 3}, {"price": 5}, {"Price": 5, "b": 2}),
        ({"Price": 1, "PRICE": 3}, {"price": None}, {}),
        ({"Stock": {"x": 1, "y": 2}}, {"stock.X": 0, "stock.y": None}, {"Stock": {"x": 0}}),
        ({"a.b": 1, "a": {}}, {"a.b": 2}, {"a.b": 2, "a": {}}),
        ({}, {"a.b": 2}, {"a.b": 2}),
    ],
)
def test_changes_replace_or_remove_fields(fields, changes, expected):
    before = copy.deepcopy(fields)
    assert list(merged_fields(fields, changes).items()) == list(expected.items())
    assert fields == before
