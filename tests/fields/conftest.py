import numpy as np
import pytest

import polyseme
from polyseme import PolysemeError
from support import make_space

VECTOR = np.float32([1, 2])


class Both:
    """The same records as entries and as documents."""

    def __init__(self, client, path):
        self.client, self.path = client, path

    def put(self, records):
        self.client.upsert(list(records), [VECTOR] * len(records), list(records.values()))
        documents = [{"id": key, "text": "word"} | fields for key, fields in records.items()]
        self.client.upsert_documents(documents)

    def column(self, *values):
        """As the field `x` of the records a, b, c..."""
        self.put({key: {"x": value} for key, value in zip("abcdefghij", values)})

    def delete(self, keys):
        self.client.delete(list(keys))
        self.client.delete_documents(list(keys))

    def passing(self, filters):
        entries = self.client.neighbors(vector=VECTOR, k=500, filters=filters).words
        documents = self.client.search(k=500, filters=filters).ids
        assert sorted(entries) == sorted(documents)
        return sorted(entries)

    def having(self, test):
        return "".join(self.passing({"x": test}))

    def refusal(self, filters):
        with pytest.raises(PolysemeError) as of_entries:
            self.client.neighbors(vector=VECTOR, filters=filters)
        with pytest.raises(type(of_entries.value)) as of_documents:
            self.client.search(filters=filters)
        return f"{of_entries.value}\n{of_documents.value}"

    def order(self, sort="x"):
        return "".join(self.client.search(sort=sort).ids)

    def facet(self, name="x"):
        return self.client.search(facets=[name]).facets[name]


@pytest.fixture
def both(tmp_path, request):
    """Empty. A parameter gives the date order."""
    order = getattr(request, "param", None)
    path = make_space(tmp_path / "space", ["first"], [VECTOR], senses=0, date_order=order)
    with polyseme.open(path) as client:
        client.delete(["first"])
        client.create_collection("all", language="en", date_order=order)
        yield Both(client, path)
