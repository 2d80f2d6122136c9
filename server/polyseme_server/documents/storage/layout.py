"""What a collection's folder holds beside its log."""

INDEX, ENCODER, RERANKER, VECTORS = "index", "encoder", "reranker", "vectors"  # subfolders
FREQUENCIES = f"{INDEX}/frequencies"
CHUNKS = f"{INDEX}/chunks"  # a large collection's words, each with its terms
PRECISION = "<f2"  # of the vectors that are searched
LAYOUT = 2  # Raise this with any change to what derives from the documents. It is then made again.
