"""The timing simulator, on tiny loops whose cycles follow from the description."""

import subprocess

import pytest

from support.assembly import assemble
from support.programs import need
from triton_riscv.inspection.costs import _read_sites
from triton_riscv.remote.qemu.plugin import plugin_option
from triton_riscv.system.core import described_cores, find_core

X60, X100 = find_core("spacemit-x60"), find_core("spacemit-x100")
TURNS = 2000
# The two wait for each other, and take half of the memory each.
SECOND_THREAD = """
    mv s0, a0; li a0, 0x50f00; li a1, 0; li a2, 0; li a3, 0; li a4, 0; li a7, 220; ecall
    snez s1, a0; li a1, 1; amoadd.w zero, a1, (s0); li a1, 2; 2: lw a2, (s0); bne a1, a2, 2b
    slli a0, s1, 20; add a0, a0, s0
"""


@pytest.fixture
def cycles(tmp_path):
    """Of one turn of a loop."""
    qemu = need("qemu_plugins")

    def cycles(turn, setup="", core=X60, vtype="e32,m1", turns=TURNS):
        start = f"{setup}\nvsetvli t0, zero, {vtype}, ta, ma; li t0, {turns}"
        program = assemble(f"{start}\n1: {turn}\naddi t0, t0, -1; bnez t0, 1b", tmp_path)
        (sites := tmp_path / "sites").write_text("")
        plugin = plugin_option(core.vlen, core, sites=sites)
        cpu = f"max,vlen={core.vlen},xsmtvdot=true"
        subprocess.check_output([qemu, "-cpu", cpu, "-plugin", plugin, program])
        (records,) = _read_sites(sites.read_bytes()).values()
        runs = turns * (2 if setup == SECOND_THREAD else 1)
        return (
            sum(sum(site.cost.cycles) for site in records if site.cost.instructions == runs) / runs
        )

    return cycles


def near(value, share=0.06):
    return pytest.approx(value, rel=share)


def times(count, text):
    return "\n".join(text.format(n=n, v=8 + 2 * n) for n in range(count))


@pytest.mark.parametrize("name", described_cores())
@pytest.mark.parametrize(
    ("kind", "instruction"),
    [("float_divide", "vfdiv.vv"), ("float_reduce", "vfredusum.vs"), ("gather", "vrgather.vv")],
)
def test_an_instruction_takes_what_its_core_says(cycles, name, kind, instruction):
    core = find_core(name)
    turn = times(4, f"{instruction} v8, v24, v0; {instruction} v16, v24, v0")
    found = cycles(turn, core=core, vtype="e32,m8", turns=200)
    assert found / 8 == near(core.figures[f"vector.{kind}.cycles"][-1])


def test_a_chain_takes_its_latencies_and_work_apart_does_not(cycles):
    assert cycles(times(16, "fmul.s f0, f0, f1")) == near(16 * X60["scalar.float.latency"])
    assert cycles(times(16, "fmul.s f{n}, f20, f21")) < 20


def test_two_instructions_issue_together(cycles):
    assert cycles(times(32, "add a1, a2, a3; add a4, a2, a3")) == near(33)


def test_units_work_side_by_side(cycles):
    products, loads = "vfmul.vv v8, v24, v24; vfmul.vv v12, v24, v24", "vle32.v v16, (a0)"
    each = [cycles(times(4, text), vtype="e32,m4") for text in (products, loads)]
    both = cycles(times(4, f"{products}; {loads}"), vtype="e32,m4")
    assert max(each) <= both < 0.75 * sum(each)


def test_only_a_core_with_a_window_runs_ahead_of_a_wait(cycles):
    turn = times(4, "ld a1, 0(a0); add a2, a1, a1")
    assert cycles(turn) > 4 * X60["scalar.load.latency"] > 2 * cycles(turn, core=X100)


def scattered(mask, extra=""):
    """Reads lines in an order that the core cannot foresee. t1 is the next one's offset."""
    onward = f"slli t2, t1, 2; add t1, t1, t2; addi t1, t1, 1984; li t2, {mask}; and t1, t1, t2"
    return f"add a1, a0, t1; {onward}; {extra}\nld a2, 0(a1); add a0, a0, a2"


def test_each_level_of_memory_has_its_latency(cycles):
    first, second, memory = (
        cycles(scattered(size - 64), "li t1, 0", turns=turns)
        for size, turns in ((1 << 12, 40000), (1 << 18, 400000), (1 << 21, 20000))
    )
    assert first < 15 and second - first == near(X60["memory.l2_latency"], 0.25)
    assert memory == near(X60["memory.latency"])


def test_a_prefetch_overlaps_two_waits(cycles):
    turn = scattered((1 << 21) - 64, "add t3, a0, t1; prefetch.r 0(t3)")
    assert cycles(turn, "li t1, 0") == near(X60["memory.latency"] / 2, 0.1)


def test_a_miss_in_memory_does_not_hold_up_those_in_the_second_cache(cycles):
    """Between two prefetches from memory come more misses than there are buffers."""
    near_line = "addi t4, t4, 1; mul t5, t4, t6; and t5, t5, s2; add t5, t5, a0; ld zero, (t5)"
    near_lines, cached = times(12, near_line), 1 << 17
    setup = f"li t4, 0; li t6, {37 * 64}; li s2, {cached - 1}; li s3, {41 * 64}; li s4, {cached}"
    far_line = "add s4, s4, s3; add t3, a0, s4; prefetch.r 0(t3)"
    alone = cycles(near_lines, setup, turns=700)
    assert alone < 0.7 * X60["memory.latency"]
    assert cycles(f"{near_lines}\n{far_line}", setup, turns=700) < 1.2 * alone


def test_threads_share_the_bandwidth(cycles):
    def streaming(setup, core=X60):
        return cycles("vle8.v v8, (a0); addi a0, a0, 64", setup, core, "e8,m2", turns=16000)

    alone = streaming("")
    assert alone == near(X60["memory.read"])
    assert 1.5 < streaming(SECOND_THREAD) / alone < 2.1  # one of them may end first
    wider = X60.with_figures({"memory.shared_read": 4})
    assert streaming(SECOND_THREAD, wider) == near(alone, 0.1)


def test_the_matrix_unit_takes_an_instruction_a_cycle_and_holds_both_vector_units(cycles):
    products = times(8, ".insn r 0x2b, 3, 0x71, v{v}, v0, v1")
    once, twice = (cycles(times(n, products), vtype="e8,m1") for n in (1, 2))
    assert twice - once == near(8)  # without the loop's own cost
    mixed = times(8, ".insn r 0x2b, 3, 0x71, v{v}, v0, v1; vand.vv v4, v2, v3")
    assert cycles(mixed, vtype="e8,m1") >= 8 * 3


def test_a_program_that_waits_for_a_millisecond_takes_that_many_cycles(tmp_path):
    ask = "li a0, 1; mv a1, sp; li a7, 113; ecall"  # clock_gettime(CLOCK_MONOTONIC, sp)
    waiting = f"addi sp, sp, -16; li s0, 1000000; 1: {ask}; ld t0, 8(sp); blt t0, s0, 1b"
    plugin = plugin_option(X60.vlen, X60, out=tmp_path / "out")
    subprocess.check_output([need("qemu_plugins"), "-plugin", plugin, assemble(waiting, tmp_path)])
    assert int((tmp_path / "out").read_text().split()[-1]) == near(1000 * X60["megahertz"], 0.01)
