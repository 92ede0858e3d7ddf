"""For Compiler Explorer: `python -I explore_wrapper.py --output_file OUT INPUT`."""

import sys

from triton_riscv.commands.explore import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
