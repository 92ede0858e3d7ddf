"""A sentence-transformers model, as a library, `embed` and `serve`."""
