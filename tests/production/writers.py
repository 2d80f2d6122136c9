"""The ways to write a space. As a script, this makes one of them fail at stage after stage.

    writers.py kill|fill WRITER TEMPLATE FOLDER

Each attempt gets a copy of TEMPLATE, FOLDER/0, FOLDER/1 and so on, until one runs to its end.
"""

import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from polyseme_server.build.compaction import compact
from polyseme_server.build.subsets import create_subset
from polyseme_server.errors import StoreError
from polyseme_server.upgrade import upgrade as upgrade_folder
from polyseme_server.vectors.space.stored import open_space
from support import clustered, make_space

OLD = clustered(30, 6, seed=1)
NEW = OLD[0], 2 * OLD[1]  # the same model, so subsets are carried over
_CHANGES = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}


def build(parent):
    make_space(parent / "space", *NEW, senses=0, replace=True)


def subset(parent, name="added", dimensions=(3, 4, 5)):
    space = open_space(parent / "space")
    create_subset(space, name, list(dimensions), True, lambda count: None, lambda: None)


def upgrade(parent):
    upgrade_folder(parent / "space", "space")
    upgrade_folder(parent / "space/collections/notes", "collection")


WRITERS = {"build": build, "replace": build, "subset": subset, "upgrade": upgrade}
WRITERS["compact"] = lambda parent: compact(parent / "space")


def kill(write, parent, attempt):
    """SIGKILL before the n-th change on disk. Of a run of like changes, every sixth counts."""
    stages, run = itertools.count(), {"event": None, "length": 0}

    def before(event, arguments):
        is_write = event != "open" or (arguments[2] & os.O_WRONLY and str(parent) in str(arguments))
        if event in _CHANGES and is_write:
            run.update(length=run["length"] + 1 if event == run["event"] else 0, event=event)
            counts = event == "os.rename" or run["length"] % 6 == 0
            if counts and next(stages) == attempt:
                os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        sys.addaudithook(before)
        write(parent)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


def fill(write, parent, attempt):
    """No file can grow past a size, which rises with each attempt."""
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(100 * 1.4**attempt), unlimited[1]))
    try:
        write(parent)
    except StoreError as error:
        assert "cannot be written: File too large" in str(error)
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    return True


if __name__ == "__main__":
    fault, writer = {"kill": kill, "fill": fill}[sys.argv[1]], WRITERS[sys.argv[2]]
    template, folder = map(Path, sys.argv[3:])
    writer(shutil.copytree(template, folder.with_name("warm-up")))
    for number in itertools.count():
        if fault(writer, shutil.copytree(template, folder / str(number)), number):
            break
