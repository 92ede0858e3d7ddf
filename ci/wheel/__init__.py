"""`nox -s wheel`: the package with a whole toolchain inside, for x86-64 Linux."""
