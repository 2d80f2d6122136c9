"""The gRPC face of a space."""
