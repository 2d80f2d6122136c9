"""A query → its answer, free of protobuf."""
