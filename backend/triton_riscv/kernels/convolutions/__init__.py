"""Convolutions: `direct`, `winograd` and their `gradients`. `windows` has their geometry."""
