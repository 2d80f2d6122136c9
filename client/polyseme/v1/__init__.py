"""Generated from proto/polyseme/v1 by `make stubs`."""
