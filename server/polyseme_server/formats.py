"""The formats of vector files. Every command lists them, but `readers/` is slow to import."""

# By name, so that only the reader in use is imported: the text reader brings numba.
READERS = {
    "text": "text:read",
    "binary": "word2vec_binary:read",
    "sparse": "sparse_text:read",
    "table": "delimited:read",
    "json": "json_vectors:read",
    "parquet": "parquet:read",
    "spark": "parquet:read_spark",
    "npy": "matrices:read_npy",
    "safetensors": "matrices:read_safetensors",
    "projector": "projector:read",
    "fasttext": "fasttext_model:read",
    "gensim": "gensim_pickle:read",
    "spacy": "spacy_vocab:read",
    "model2vec": "model2vec_folder:read",
}
FORMATS = tuple(READERS)
