"""Operators that Inductor would leave to the host, in terms of those that become kernels.

Each family has a module, which ends in its own table. `table` joins them.
"""
