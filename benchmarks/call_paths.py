"""How many of the server's Python functions a call passes through, as a measure of its layers.

    python -m benchmarks.call_paths [--names]

It counts on a small space of its own, once the caches are warm. To count for another checkout, run
this file with that checkout's client/ and server/ as PYTHONPATH.
"""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from types import CodeType, FrameType

import numpy as np

import polyseme

_ENTRIES, _WIDTH = 30_000, 64  # enough to get an index
_CALL_THREAD = "call"  # how the names of the threads that answer calls begin
_SERVE = [sys.executable, __file__, "--serve"]


def serve(space: str) -> None:
    """Serve, and answer each line of input with the functions entered since the last one."""
    from polyseme_server.cli import main

    entered: list[CodeType] = []

    def note(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and threading.current_thread().name.startswith(_CALL_THREAD):
            entered.append(frame.f_code)

    def report() -> None:
        for _ in sys.stdin:
            names = [
                f"{code.co_filename.partition('polyseme_server/')[2]}:{code.co_qualname}"
                for code in entered
                if "polyseme_server/" in code.co_filename and not code.co_name.startswith("<")
            ]
            entered.clear()
            print(*names, flush=True)
        signal.raise_signal(signal.SIGTERM)

    threading.setprofile(note)
    threading.Thread(target=report, daemon=True).start()
    main(["serve", space, "--port", "0", "--no-http", "--log-level", "error"])


def calls(client: polyseme.Client, random: np.random.Generator) -> dict[str, Callable[[], object]]:
    client.create_collection("notes")
    texts = (" ".join(f"w{n}" for n in random.integers(300, size=30)) for _ in range(500))
    client.upsert_documents({"id": n, "text": text} for n, text in enumerate(texts))
    return {
        "a vector query": lambda: client.neighbors(vector=random.normal(size=_WIDTH)),
        "a search": lambda: client.search("w1 w2 w3"),
        "an upsert": lambda: client.upsert(["new"], random.normal(size=(1, _WIDTH))),
    }


def count(show_names: bool) -> None:
    random = np.random.default_rng(0)
    centers = random.normal(size=(300, _WIDTH))
    rows = centers[random.integers(300, size=_ENTRIES)] + random.normal(0, 0.4, (_ENTRIES, _WIDTH))
    with tempfile.TemporaryDirectory() as folder:
        source = [f"w{n}" for n in range(_ENTRIES)], rows
        polyseme.build(source, f"{folder}/space", senses=0, keys="words").close()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*_SERVE, f"{folder}/space"], **pipes) as server:

            def entered() -> list[str]:
                print(file=server.stdin, flush=True)
                return server.stdout.readline().split()

            address = re.search(r"over gRPC at (\S+)", server.stdout.readline())[1]
            with polyseme.Client(address, timeout=300) as client:
                for name, call in calls(client, random).items():
                    paths = []
                    for _ in range(5):
                        call()
                        paths.append(entered())
                    path = min(paths, key=len)
                    print(f"{name}: {len(set(path))} functions, entered {len(path)} times")
                    if show_names:
                        print(*(f"    {each}" for each in dict.fromkeys(path)), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--names", action="store_true", help="list them, in the order entered")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    serve(args.serve) if args.serve else count(args.names)
