"""A task decides which functions and programs an export has: `module`, or `generation`."""
