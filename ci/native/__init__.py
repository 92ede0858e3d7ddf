"""`nox -s test-native`: the project as a riscv64 board meets it, under emulation."""
