"""Fetching, pinning and running neural models, on onnxruntime. No code of a model is run."""
