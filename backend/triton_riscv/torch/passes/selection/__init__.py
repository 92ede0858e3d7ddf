"""For `select_kernels`: the `epilogues` that it can fuse, and the `lowerings` that it traces."""
