"""The portable front end. `--source triton=portable` makes this folder the path of `triton._C`."""
