"""A damaged file in the kernel cache is made again."""

import pytest
import triton
from triton.runtime.cache import FileCacheManager

from support.add import launch_add, new_add_kernel
from support.children import run_script

DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "one letter": lambda file: file.write_bytes(file.read_bytes().replace(b"add", b"adD", 1)),
    "other JSON": lambda file: file.write_bytes(b"[1]"),
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def contents(cache):
    return {file: file.read_bytes() for file in cache.glob("*/*")}


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_of_a_kernel_is_made_again(native, cache, damage):
    launch_add()
    whole = contents(cache)
    assert {file.suffix for file in whole} >= {".json", ".so", ".ttir", ".asm"}
    for file, content in whole.items():
        file.unlink()  # leaves the copy alone that this process may have loaded
        file.write_bytes(content)
        DAMAGE[damage](file)
        launch_add()
        assert contents(cache) == whole, file.name


def test_a_new_process_survives_a_truncated_library(target, cache, tmp_path):
    code = "from support.add import launch_add; launch_add()"
    run_script(tmp_path, code)
    (loaded,) = cache.glob("*/add.*.so")
    DAMAGE["truncated"](loaded)
    run_script(tmp_path, code)
    assert loaded.stat().st_size > 100


def test_tuning_results_are_made_again(native, cache):
    def trials():
        timed = []

        def do_bench(launch, quantiles):
            timed.append(launch)
            return [len(timed)] * 3

        configs = [triton.Config({"enable_fp_fusion": fuses}) for fuses in (False, True)]
        tune = triton.autotune(configs, ["n"], do_bench=do_bench, cache_results=True)
        launch_add(tune(new_add_kernel()))
        return len(timed)

    assert (trials(), trials()) == (2, 0)
    for name in DAMAGE.keys() - {"one letter"}:
        for pattern in "*/add.autotune.json", "*/__grp__add.autotune.json":
            DAMAGE[name](*cache.glob(pattern))
            assert (trials(), trials()) == (2, 0), name


def test_a_manager_of_the_users_stays(native, cache, monkeypatch):
    monkeypatch.setattr(triton.knobs.cache, "manager_class", FileCacheManager)
    launch_add()
    assert triton.knobs.cache.manager_class is FileCacheManager
