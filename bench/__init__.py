"""The benchmarks. `python -m bench --help` lists them."""
