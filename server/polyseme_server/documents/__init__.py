"""Semantic search over a space: expanding queries, embedding texts, and document collections."""
