"""What code written for a GPU, for triton-cpu or for an older Triton expects to find."""
