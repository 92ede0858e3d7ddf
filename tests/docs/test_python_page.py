"""docs/python.md has every public name, with the signature that it really has."""

import importlib
import inspect
import re

import pytest

from support.manual import ROOT

PAGE = (ROOT / "docs/python.md").read_text("utf-8")
# Names with no underscore that serve only the packages themselves, by module or class.
INTERNAL = {
    "Kernel": "binary launch native packer parameters raise_native_failure",
    "RiscvToolchain": "cpu has_pinned_c_library sysroot_folder",
    "CompileError": "kinds",
    "staleness": "complaints",
    "driver": "DeviceInterface Utils device_of",
    "Recipe": "is_staged key key_inputs missing_prerequisites shared_folder unlocked",
    "SystemPackage": "distribution version",
    "steps": "spread_data",
    "Steps": "aliases reporter",
    "trees": "fetched_tree file_digests folder_digests inputs",
    "patches": "applied_series edit_inputs folder_of inputs installed_tree is_package "
    "own_tree_inputs rescue_edits series_of takes_patches",
    "CMakeBuild": "recipe source steps tools",
    "component": "PlannedComponent",
    "errors": "Cancelled ManifestError from_os_error redact",
}


def sections(page):
    """For each module, the names in its tables' first column, each with its signature or ""."""
    for module, text in re.findall(r"(?ms)^### `([\w.]+)`$(.*?)(?=^#|\Z)", page):
        cells = "".join(re.findall(r"(?m)^\| (`.*?`) \|", text))
        yield module, dict(re.findall(r"`([\w.]+)(\(.*?\))?`", cells))


def signature_of(function):
    """As the page writes it: with no types and no `self`."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain)).replace("PosixPath", "Path").replace("<factory>", "[]")


def members(cls):
    """Its public methods and attributes, inherited ones included, as far as they are our own."""
    found = set()
    for base in cls.__mro__:
        if base.__module__.startswith("triton_riscv"):
            assigned = re.findall(r"self\.(\w+)(?::.*?)? = ", inspect.getsource(base))
            found |= {*vars(base), *inspect.get_annotations(base), *assigned}
    return {name for name in found if not name.startswith("_")}


def public_names(module):
    def is_own(name, value):
        return not name.startswith("_") and getattr(value, "__module__", "") == module.__name__

    own = {name for name, value in vars(module).items() if is_own(name, value)}
    return set(getattr(module, "__all__", own))


def unlisted_members(name, cls, listed):
    if any(base.__module__.startswith("triton.") for base in cls.__mro__):
        return set()  # Triton defines its interface
    # A base's members are listed under the base, and a constructor's parameters in its signature.
    bases = [base for base in cls.__mro__[1:] if f"`{base.__name__}" in PAGE]
    told = {member for base in bases for member in members(base)}
    told |= set(re.findall(r"(?:\(|, )(\w+)", listed[name]))
    told |= set(INTERNAL.get(name, "").split())
    return {f"{name}.{member}" for member in members(cls) - told} - set(listed)


def faults(module_name, listed):
    module = importlib.import_module(module_name)
    is_alias = module_name.startswith("triton.")
    internal = INTERNAL.get(module_name.rpartition(".")[2], "").split()
    missing = public_names(module) - set(listed) - set(internal)
    for name, shown in listed.items():
        owner, _, member = name.partition(".")
        value = getattr(module, owner, None)
        if value is None or (member and member not in members(value)):
            yield f"{name} does not exist"
            continue
        if member:
            value = getattr(value, member, None)
        elif inspect.isclass(value) and not is_alias:
            missing |= unlisted_members(name, value, listed)
        if shown or (inspect.isroutine(value) and not is_alias):
            real = signature_of(value) if callable(value) else ""
            if shown != real:
                yield f"{name}{shown} is really {name}{real}"
    yield from (f"{name} is not on the page" for name in sorted(missing))


SECTIONS = dict(sections(PAGE))


@pytest.mark.parametrize("module", SECTIONS)
def test_a_module_is_as_the_page_says(module):
    assert not list(faults(module, SECTIONS[module]))


def test_no_public_module_is_missing():
    """The backend, its aliases, and the modules that the page on recipes imports."""
    aliases = (ROOT / "backend/triton_riscv/aliases").glob("*/[!_]*.py")
    wanted = {f"triton.backends.{path.parent.name}.{path.stem}" for path in aliases}
    recipes = (ROOT / "docs/recipes.md").read_text("utf-8")
    imported = re.findall(r"triton_riscv_bootstrap\.building(?: import (.*)|\.(\w+))", recipes)
    names = {name for listed, dotted in imported for name in (listed or dotted).split(", ")}
    wanted |= {f"triton_riscv_bootstrap.building.{name}" for name in names}
    assert names and wanted | {"triton_riscv"} <= set(SECTIONS)


def test_each_kind_of_fault_is_caught():
    listed = SECTIONS["triton_riscv"] | {"from_numpy": "(array)", "run_qemu": ""}
    listed |= {"to_numpy": "", "Array.size": "", "Array.shape": "()"}
    del listed["compile_ttir"], listed["Array.clone"], listed["Kernel.asm"]
    assert sorted(fault.partition(" is really")[0] for fault in faults("triton_riscv", listed)) == [
        "Array.clone is not on the page",
        "Array.shape()",
        "Array.size does not exist",
        "Kernel.asm is not on the page",
        "compile_ttir is not on the page",
        "from_numpy(array)",
        "run_qemu",
        "to_numpy does not exist",
    ]
