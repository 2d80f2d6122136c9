"""Compiling kernels, and running work on every core."""
