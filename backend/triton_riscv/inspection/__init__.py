"""Ways to see inside the compiler: dumps, reproducers, listings and profiles."""
