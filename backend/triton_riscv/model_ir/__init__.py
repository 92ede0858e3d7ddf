"""A model after PyTorch and before C: buffers, and the kernel launches that use them.

`ir` has the records, `sizes` their symbolic sizes, and `printer` and `verifier` read them.
Nothing here imports torch.
"""
