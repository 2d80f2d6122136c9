"""The Polyseme server: builds spaces from word vectors and serves them over gRPC."""
