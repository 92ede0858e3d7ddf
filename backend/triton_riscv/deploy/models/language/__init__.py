"""A causal language model from Hugging Face, as the program `generate`."""
