"""Describes a plan as a CycloneDX bill of materials."""

import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.patching import Patch

SPECIFICATION = "1.6"
_ROOT = "triton-riscv:toolchain"

Json = dict[str, Any]


def describe(workspace: Workspace, plan: list[Recipe]) -> Json:
    """It has no date, so the same toolchain always gives the same text."""
    ourselves = {
        "type": "application",
        "name": "triton-riscv",
        "version": project.distribution().version,
    }
    host = _properties({"host": workspace.host.arch, "python": workspace.host.python})
    packages = {_reference(file): _package(file, r) for r in plan for file in _parts(r)}
    needs = {_ROOT: [recipe.name for recipe in plan]}
    needs |= {r.name: [*r.needs, *dict.fromkeys(map(_reference, _parts(r)))] for r in plan}
    body = {
        "metadata": {
            "tools": {"components": [ourselves]},
            "component": {"bom-ref": _ROOT, **ourselves, "properties": host},
        },
        "components": [*map(_component, plan), *packages.values()],
        "dependencies": [{"ref": name, "dependsOn": others} for name, others in needs.items()],
    }
    return {
        "$schema": f"http://cyclonedx.org/schema/bom-{SPECIFICATION}.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": SPECIFICATION,
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_OID, files.digest_of(body)).urn,
        "version": 1,
        **body,
    }


def _properties(values: dict[str, str]) -> list[Json]:
    return [{"name": f"triton-riscv:{name}", "value": value} for name, value in values.items()]


def _parts(recipe: Recipe) -> list[LockedFile]:
    """A component of one download is that download, and is listed once."""
    return recipe.files if len(recipe.files) > 1 else []


def _component(recipe: Recipe) -> Json:
    described = _package(recipe.files[0], recipe) if len(recipe.files) == 1 else {}
    described |= {
        "bom-ref": recipe.name,
        "type": "library",
        "name": recipe.name,
        "version": recipe.version,
        "properties": _properties(dict(_facts(recipe))),
    }
    pedigree: Json = {}
    if (git := recipe.pin.git) and not recipe.own_tree:
        pedigree["commits"] = [{"uid": git.commit}]
        described["externalReferences"] = [{"type": "vcs", "url": _public(git.url)}]
    if (archive := recipe.pin.archive) and not recipe.own_tree:
        kind = "source-distribution" if recipe.kind == "source" else "distribution"
        described["externalReferences"] = [{"type": kind, "url": _public(u)} for u in archive.url]
    if applied := patches.applied_series(recipe):
        pedigree["patches"] = list(map(_patch, applied))
        pedigree["notes"] = f"Patched, in this order: {', '.join(p.name for p in applied)}"
    return described | ({"pedigree": pedigree} if pedigree else {})


def _facts(recipe: Recipe) -> Iterator[tuple[str, str]]:
    yield "source", "own tree" if recipe.own_tree else recipe.kind
    if recipe.workspace.host.is_local and not recipe.unlocked:
        yield "key", recipe.key
    if recipe.pin.folder:
        yield "folder", recipe.pin.folder
    for what in recipe.unlocked:
        yield f"unlocked:{what}", "has no digest for this host yet"
    for label, value in recipe.key_inputs.items():
        if label.startswith("edit to ") or (recipe.own_tree and label == "commit"):
            yield label, value


def _public(address: str) -> str:
    """Without credentials, and as a URI, which git's `user@host:path` is not."""
    if "://" not in address:
        login, _, path = address.partition(":")
        is_path = address.startswith("/")
        return _public(f"file://{address}" if is_path else f"ssh://{login}/{path.lstrip('/')}")
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{quote(parts.path, safe='/%+~')}"


def _patch(patch: Patch) -> Json:
    text = {"contentType": "text/x-diff", "content": patch.text.decode(errors="replace")}
    return {"type": "unofficial", "diff": {"url": quote(patch.name), "text": text}}


def _reference(file: LockedFile) -> str:
    return f"sha256:{file.sha256}"


def _package(file: LockedFile, recipe: Recipe) -> Json:
    return {
        "bom-ref": _reference(file),
        "type": "file" if file.registry == "archive" else "library",
        "name": file.filename if file.registry == "archive" else file.name,
        **({"version": file.version} if file.version else {}),
        "purl": _package_url(file, recipe.workspace.manifest.debian_suite(recipe.pin)),
        "hashes": [{"alg": "SHA-256", "content": file.sha256}],
    }


def _package_url(file: LockedFile, suite: str) -> str:
    """The name by which vulnerability databases know it."""
    kind, details = "generic", {"checksum": f"sha256:{file.sha256}"}
    if file.registry == "pypi":
        kind, details = "pypi", {"file_name": file.filename}
    elif file.registry == "conda":
        build = file.filename.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
        subdir = file.path.partition("/")[0]
        kind, details = "conda", {"build": build, "channel": "conda-forge", "subdir": subdir}
    elif file.registry == "debian":
        is_binary = file.filename.endswith(".deb")
        arch = file.filename.removesuffix(".deb").rpartition("_")[2] if is_binary else "source"
        kind, details = "deb/debian", {"arch": arch, "distro": suite}
    version = f"@{quote(file.version, safe=':')}" if file.version else ""
    qualifiers = urlencode(details, safe=":", quote_via=quote)
    return f"pkg:{kind}/{quote(file.name, safe='')}{version}?{qualifiers}"
