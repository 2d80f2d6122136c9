"""The examples in other languages, against a real server and the Python client."""

import os
import subprocess
from pathlib import Path

import pytest

from polyseme import Client
from polyseme_server.serving.access import Access, Keys
from production.harness import ROOT, missing, program
from support import serving

EXAMPLES = ROOT / "examples"


def node():
    if not (EXAMPLES / "node/node_modules").exists():
        missing("the Node.js example's @grpc/grpc-js")
    return [program("node"), EXAMPLES / "node/neighbors.js"]


def cpp():
    program("grpc_cpp_plugin")
    subprocess.run([program("make"), "--silent", "-C", EXAMPLES / "cpp"], check=True)
    return [EXAMPLES / "cpp/build/neighbors"]


def grpcurl():
    program("jq")
    path = os.pathsep.join([str(Path(program("grpcurl")).parent), os.environ["PATH"]])
    return ["env", f"PATH={path}", "bash", EXAMPLES / "grpcurl/neighbors.sh"]


@pytest.mark.parametrize("example", [node, cpp, grpcurl])
def test_an_example_answers_as_the_python_client_does(example, starter_path):
    command = example()
    with (
        serving(starter_path, access=Access(Keys(["a-key"]))) as keyless,
        Client(keyless.address, api_key="a-key") as client,
    ):

        def run(*arguments, key="a-key"):
            environment = os.environ | {"POLYSEME_API_KEY": key}
            whole = [*command, client.address, *arguments]
            return subprocess.run(whole, capture_output=True, text=True, env=environment)

        for word, *context in (["king"], ["apple", 'Apple’s "new" software for its phones']):
            result = run(word, *context)
            assert result.returncode == 0, result.stderr
            words, scores = zip(*(line.split("\t") for line in result.stdout.splitlines()))
            expected = client.neighbors(word, 5, *context)
            assert list(words) == expected.words
            assert [*map(float, scores)] == pytest.approx([n.score for n in expected], abs=1e-6)

        misspelt, stranger = run("applle"), run("apple", key="another")
        assert misspelt.returncode and stranger.returncode
        assert "did you mean 'apple'" in misspelt.stderr
        assert "suggestion" in misspelt.stderr
        assert "not one of this server's" in stranger.stderr
