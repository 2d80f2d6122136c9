import shutil
from types import SimpleNamespace

import pytest
import trustme


@pytest.fixture
def own_path(small_path, tmp_path):
    """A copy of the small space, to write to or to damage."""
    return shutil.copytree(small_path, tmp_path / "own")


@pytest.fixture(scope="session")
def pems(tmp_path_factory):
    """An authority, a server and a client that it signed, and a stranger that it did not."""
    folder, authority, other = tmp_path_factory.mktemp("tls"), trustme.CA(), trustme.CA()
    blobs = {"ca": authority.cert_pem, "other_ca": other.cert_pem}
    for name, signed in {
        "server": authority.issue_cert("localhost", "127.0.0.1"),
        "client": authority.issue_cert("client.test"),
        "stranger": other.issue_cert("client.test"),
    }.items():
        blobs |= {name: signed.cert_chain_pems[0], f"{name}_key": signed.private_key_pem}
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return SimpleNamespace(**{name: folder / name for name in blobs})
