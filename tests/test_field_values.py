"""Describe gives a field's commonest texts, over the built entries and later writes."""

import grpc
import pytest

from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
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
        with grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
            stub = PolysemeServiceStub(channel)

            def texts(size):
                described = stub.Describe(pb.DescribeRequest(field_values=size)).fields
                return {f.name: [(t.text, t.count) for t in f.texts] for f in described if f.texts}

            assert texts(0) == {} and texts(2) == {"brand": [("a", 4), ("b", 3)]}
            stub.Delete(pb.DeleteRequest(keys=keys[:3]))
            stub.UpdateFields(pb.UpdateFieldsRequest(keys=["w7"], fields_json=['{"brand": "b"}']))
            assert sorted(texts(9)["brand"]) == [("a", 1), ("b", 4), ("É", 1)]
            with pytest.raises(grpc.RpcError, match="field_values: is over the limit"):
                texts(1001)
    finally:
        server.stop(grace=0)
