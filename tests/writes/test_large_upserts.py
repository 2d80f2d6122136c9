"""An upsert that no single request can hold."""

import asyncio
import pickle

import numpy as np
import pytest

import polyseme
from polyseme import AsyncClient, Client, InvalidArgumentError, UnavailableError
from polyseme.errors import of_code
from polyseme_server.api.limits import Limits
from production.harness import Code, refusal
from support import serving


def entries(count):
    rows = np.random.default_rng(0).standard_normal((count, 12)).astype(np.float32)
    return [f"né{n}" for n in range(count)], rows, [{"n": n} for n in range(count)]


def test_more_entries_than_a_batch_holds(client):
    keys, rows, fields = entries(10_050)
    keys[-1] = "w7"
    assert client.upsert(keys, rows, fields) == (10_049, 1)
    assert np.array_equal(client.vectors(keys), rows)
    assert client.fields(keys[9_990:]) == fields[9_990:]


def test_more_bytes_than_a_message_holds(path):
    keys, rows, _ = entries(30)
    fields = [{"text": key * 20_000} for key in keys]

    async def write(address):
        async with AsyncClient(address) as client:
            return await client.upsert(keys, rows.tolist(), fields)

    with serving(path) as client:
        assert asyncio.run(write(client.address)) == (30, 0)
        assert client.fields(keys) == fields


@pytest.mark.parametrize("limits", [Limits(batch_size=70), Limits(message_bytes=3000)])
def test_the_parts_fit_lowered_limits(path, limits):
    keys, rows, fields = entries(300)
    with serving(path, limits=limits) as client:
        assert client.upsert(keys, rows, fields) == (300, 0)
        assert client.words(300, None) == keys
        error = refusal(client.upsert, "big", rows[:1], [{"text": "x" * 1_100_000}])
        assert "stored)" not in str(error)


def test_what_fits_raised_limits_is_still_stored_whole_or_not_at_all(path):
    keys, rows, _ = entries(10_050)
    rows[-1, 0] = np.nan
    with serving(path, limits=Limits(batch_size=20_000)) as client:
        assert refusal(client.upsert, keys, rows).stored == 0
        assert len(client) == 300


def test_a_failure_midway_says_what_was_stored(path):
    keys, rows, _ = entries(250)
    rows[230, 3] = 1e38  # Only the server knows that this is too large.
    with polyseme.open(path, limits={"batch_size": 100}) as space:
        with pytest.raises(InvalidArgumentError) as raised:
            space.upsert(keys, rows)
        assert space.words(300, None) == keys[:200]
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.stored, error.field) == (200, "entries[230].vector")
    assert str(error).endswith("(the first 200 of the 250 entries were stored)")


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        (0, "", "is empty"),
        (1, [np.nan] * 12, "holds NaN"),
        (1, np.full(12, -np.inf), "infinity"),
        (1, [1] * 11, "has 11 values"),
        (2, "red", "not a dict"),
    ],
)
def test_a_fault_that_the_client_can_see_in_a_late_part_stores_nothing(path, column, value, reason):
    columns = list(map(list, entries(250)))
    columns[column][230] = value
    with polyseme.open(path, limits={"batch_size": 100}) as space:
        with pytest.raises(InvalidArgumentError, match=rf"entries\[230\].*{reason}"):
            space.upsert(*columns)
        assert len(space) == 300


def test_so_does_one_in_a_late_document(path):
    documents = [{"id": n, "text": "lamp"} for n in range(250)]
    with polyseme.open(path, limits={"batch_size": 100}) as space:
        space.create_collection("shop", vector_dimensions=2)
        for fields, row in [({"price": np.nan}, [1, 2]), ({}, [1, np.nan]), ({}, [1])]:
            last = {"id": "last", "text": "lamp"} | fields
            with pytest.raises(InvalidArgumentError, match=r"documents\[250\]"):
                space.upsert_documents([*documents, last], vectors=[[1, 2]] * 250 + [row])
        assert space.count_documents() == 0


def test_a_part_that_got_no_answer_may_have_been_stored(path, monkeypatch):
    send = Client._send

    def losing_an_answer(client, method, request, timeout):
        responses = send(client, method, request, timeout)
        if method == "Upsert" and request.entries[0].key == "né100":
            raise of_code(Code.UNAVAILABLE, "gone")
        return responses

    monkeypatch.setattr(Client, "_send", losing_an_answer)
    with serving(path, limits=Limits(batch_size=100)) as client:
        with pytest.raises(UnavailableError, match=r"first 100 .* the next 100 may have been"):
            client.upsert(*entries(250))
        assert len(client) == 500


def test_a_key_repeated_in_another_part_stores_nothing(path):
    keys, rows, _ = entries(250)
    with polyseme.open(path, limits={"batch_size": 100}) as space:
        assert refusal(space.upsert, [*keys[:-1], keys[0]], rows).field == "entries[249]"
        assert len(space) == 300
