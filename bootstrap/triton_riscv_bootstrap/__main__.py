import sys

from triton_riscv_bootstrap.cli import main

sys.exit(main())
