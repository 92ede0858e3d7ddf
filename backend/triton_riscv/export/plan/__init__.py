"""Gives every buffer of the model IR an address.

`planner` makes the `records`, with `liveness`, `memory_planning` and `weights_file`. `verifier`
checks them. `index` describes a plan as JSON, and `printer` shows that as text.
"""
