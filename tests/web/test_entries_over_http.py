"""Keeping house for entries with plain JSON."""

import json
import shutil

from web.harness import WORDS, serve_site


def test_update_count_scan_and_delete(small_path, tmp_path):
    def call(method, **request):
        return site.fetch(WORDS + method, request).json()

    red = {"condition": {"field": "color", "values": [{"text": "red"}]}}
    with serve_site(shutil.copytree(small_path, tmp_path / "own")) as site:
        changes = {"keys": ["w9", "w2", "w5"], "fieldsJson": ['{"color": "red"}']}
        assert call("UpdateFields", **changes)["updated"] == 3
        assert call("Count", filters=red)["count"] == 3
        first = call("Scan", filters=red, limit=2)
        last = call("Scan", filters=red, cursor=first["nextCursor"])
        entries = first["entries"] + last["entries"]
        assert ([each["key"] for each in entries], last["nextCursor"]) == (["w2", "w5", "w9"], "")
        assert json.loads(entries[0]["fieldsJson"]) == {"color": "red"}
        assert "delete everything" in call("Delete", filters={"all": {}})["message"]
        assert "give condition" in call("Delete", filters={})["message"]
        assert call("Delete", filters=red)["deleted"] == 3
        assert call("Upsert", entries=entries)["added"] == 3
