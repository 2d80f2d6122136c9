"""Word vectors from a corpus: its lines, their words, its phrases, and word2vec."""
