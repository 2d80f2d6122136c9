"""Ways to find the nearest rows: FAISS, a column scan and inverted lists."""
