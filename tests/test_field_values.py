"""Describe gives a field's commonest texts, over the built entries and later writes."""

import pytest

from polyseme import Client, InvalidArgumentError
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.serving.server import Server, ServerSettings
from support import clustered


@pytest.mark.parametrize("shards", [1, 2])
def test_counts_follow_writes_and_deletions(tmp_path, shards):
    keys, rows = clustered(9, 4)
    fields = [{"brand": brand, "n": 1, "essay": "x" * 101} for brand in "aaaabbbcÉ"]
    settings = BuildSettings(keys="ids", senses=0, shards=shards)
    build_space([Batch(keys, rows, fields=fields)], ReadReport(), tmp_path / "shop", settings)
    server = Server(ServerSettings([tmp_path / "shop"]), "127.0.0.1:0")
    try:
        with Client(f"127.0.0.1:{server.port}") as client:
            assert client.describe().field_values == {}
            ((name, counts),) = client.describe(field_values=2).field_values.items()
            assert name == "brand" and list(counts.items()) == [("a", 4), ("b", 3)]
            client.delete(keys[:3])
            client.update_fields(["w7"], {"brand": "b"})
            counts = client.describe(field_values=9).field_values["brand"]
            assert counts == {"a": 1, "b": 4, "É": 1}
            for size, reason in ((1001, "is over the limit"), (-1, "must not be negative")):
                with pytest.raises(InvalidArgumentError, match=f"field_values: {reason}"):
                    client.describe(field_values=size)
    finally:
        server.stop(grace=0)
