"""Plans a toolchain, carries the plan out, and points an environment at the results."""
