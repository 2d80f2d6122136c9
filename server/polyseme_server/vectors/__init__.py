"""Vector search: indexes, the segments that hold them, and the space that plans queries."""
