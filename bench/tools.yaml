# `nox -s bench` installs this into .nox/bench. LLVM 21 has no model of spacemit-x60's vector unit.
format: 1

components:
  llvm-mca:
    version: 22.1.0
    recipe: conda
    use: {x86_64: prebuilt, default: none}
    prebuilt:
      conda: llvm-tools =={version}
      options: {programs: bin/llvm-mca, verify: [bin/llvm-mca, --version]}
