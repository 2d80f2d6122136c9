from importlib.util import find_spec
from pathlib import Path

import pytest

from polyseme_server.cluster import join
from polyseme_server.errors import UserError
from production.harness import free_port
from shards.cluster import run_isolated
from support import run_command

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


def test_on_a_real_cluster(tmp_path):
    tests = Path(__file__).with_name("on_cluster.py")
    options = ["-q", "-k", "replicated_shards", f"--basetemp={tmp_path}", "-p", "no:cacheprovider"]
    assert run_isolated("pytest", tests, *options, timeout=600) == 0


@pytest.mark.parametrize("address", ["local", "auto", "", ":6379", "ray://127.0.0.1:10001"])
def test_an_address_that_would_let_ray_choose_is_refused(address):
    with pytest.raises(UserError, match="HOST:PORT"):
        join(address)


def test_options_that_would_do_nothing_are_refused(small_path):
    assert "give --ray too" in run_command("serve", small_path, "--replicas", 2).stderr
    refused = run_command("serve", small_path, "--port", 0, "--ray", f"127.0.0.1:{free_port()}")
    assert "build it with --shards" in refused.stderr
