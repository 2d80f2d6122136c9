"""gensim's .kv and .model files. They are pickles, so loading one runs whatever it says."""

import shlex
from collections.abc import Iterator
from contextlib import nullcontext

from polyseme_server.errors import SourceError
from polyseme_server.options import option
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport
from polyseme_server.readers.in_memory import read_keyed_vectors
from polyseme_server.readers.messages import import_extra, library_errors
from polyseme_server.readers.streams import Source

_EXPORT = (
    "import sys, gensim; m = gensim.utils.SaveLoad.load(sys.argv[1]); "
    "getattr(m, 'wv', m).save_word2vec_format(sys.argv[1] + '.w2v', binary=True)"
)


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    if not options.trust_pickle:
        raise SourceError(
            "this is a pickle, like gensim's .kv and .model files, and loading it can run any "
            f"code. If you trust it, pass {option('trust_pickle', True)}. Otherwise have "
            f"its author export it, "
            "or do so in a sandbox, and build from the .w2v file:\n"
            f'  python -c "{_EXPORT}" {shlex.quote(str(source.path))}'
        )
    gensim = import_extra("gensim", "gensim")
    # gensim unpacks these itself, and looks for its large arrays beside the file.
    in_place = source.path.suffix in (".gz", ".bz2")
    with (
        nullcontext(source.path) if in_place else source.as_file() as path,
        library_errors("gensim cannot load word vectors from it"),
    ):
        model = gensim.utils.SaveLoad.load(str(path.absolute()), mmap=None if in_place else "r")
        yield from read_keyed_vectors(getattr(model, "wv", model))
