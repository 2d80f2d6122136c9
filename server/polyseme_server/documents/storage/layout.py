"""What a collection's folder holds beside its log."""

INDEX, ENCODER, VECTORS = "index", "encoder", "vectors"  # subfolders
PRECISION = "<f2"  # of the encoder's vectors
