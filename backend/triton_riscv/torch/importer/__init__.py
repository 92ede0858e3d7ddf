"""From what `torch.export` has traced to the model IR.

`lowering` runs our passes and Inductor, and `reader` follows the graph of calls that Inductor
gives. `weight_pool` keeps each weight once for all functions, and `repeated_layers` lowers alike
layers once.
"""
