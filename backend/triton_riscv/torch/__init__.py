"""PyTorch models as kernels: the `torch.compile` backend, and the lowering behind an export."""
