"""`triton.tools` imports this map from a GPU's threads to a block's elements."""

from .gpu_only import refusing

LinearLayout = refusing("LinearLayout")
