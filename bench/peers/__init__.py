"""Other people's hand-tuned libraries, under the same counter as our kernels."""
