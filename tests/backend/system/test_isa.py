"""ISA strings, and finding out what a CPU has."""

import pytest

from triton_riscv import SettingError
from triton_riscv.compilation import target
from triton_riscv.launch import target_choice
from triton_riscv.remote.qemu import emulator
from triton_riscv.system import isa


@pytest.mark.parametrize(
    ("march", "names"),
    [
        ("rv64gc", "c"),
        ("rv64imafd", ""),
        ("rv64gcv1p0_zba1p0_zvl256b", "c v zba zvl256b"),
        ("rv64i2p1_m2p0_a_f_d_c2p0_v_zicsr_zve64d", "c v zve64d"),
        ("rv64gcbzfh", "c zba zbb zbs zfh zfhmin"),
        ("rva22u64_v", "c v zba zbb zbs zfhmin"),
        ("rv64gcv_zvfbfwma", "c v zfbfmin zvfbfmin zvfbfwma"),
    ],
)
def test_extensions(march, names):
    assert isa.extensions(march) == set(names.split())


@pytest.mark.parametrize(
    ("cpu", "march"),
    [
        ("sifive-u54", "rv64gc"),
        ("rv64,zfa=false,zbs=false,zfh=true", "rv64gc_zba_zbb_zfh_zfhmin"),
        ("rv64,v=true,vext_spec=v1.0,zfa=false,zba=false,zbs=false", "rv64gcv_zbb"),
        ("max", "rv64gcv_zba_zbb_zbs_zfa_zfh_zfhmin_zicond_zvbb_zvfh_zvfhmin"),
    ],
)
def test_hwprobe_finds_what_a_cpu_has(setting, cpu, march):
    assert isa.march_of(emulator.cpu_extensions(setting(QEMU_CPU=cpu))) == march


@pytest.mark.parametrize(
    ("cores", "march"),
    [
        (["rv64imafdcvsu"], "rv64gc"),  # the draft vector extension of T-Head's C910
        (["rv64imafdcv_zba_zve64d_zvfh_sstc"] * 2, "rv64gcv_zba_zfhmin_zvfh_zvfhmin"),
        (["rv64imafdcv_zbb_zve64d_zvfh", "rv64imafdc_zba_zbb"], "rv64gc_zbb"),
    ],
)
def test_cpuinfo_stands_in_for_hwprobe(cores, march):
    text = "".join(f"processor\t: {i}\nisa\t\t: {core}\n\n" for i, core in enumerate(cores))
    assert isa.march_of(isa.from_cpuinfo(text)) == march


def cpuinfo(line, vendor, design=0, cores=2):
    core = f"isa\t\t: {line}\nmmu\t\t: sv39\nmvendorid\t: {vendor:#x}\nmarchid\t\t: {design:#x}\n\n"
    return "".join(f"processor\t: {i}\nhart\t\t: {i}\n{core}" for i in range(cores))


# The `isa` lines of K1_LINUX_6_1 and C910 are from public dumps; the others are put together.
SHORT_LIST = "rv64imafdcv_sscofpmf_sstc_svpbmt_zicbom_zicboz_zicbop_zihintpause"
K1_LINUX_6_1, UNKNOWN = cpuinfo(SHORT_LIST, 0x710, 0x8000000058000001), cpuinfo(SHORT_LIST, 0x710)
K1_MARCH = "rv64gcv_zba_zbb_zbs_zfh_zfhmin_zicond_zvfh_zvfhmin"
C910 = cpuinfo("rv64imafdcvsu", 0x5B7)
LISTS_HALVES = cpuinfo("rv64imafdcv_zicsr_zfh_zba_zbb_zbs_zve64d_zvfh", 0x710)
OLD_BITS = 0b111111  # F and D, C, V, Zba, Zbb, Zbs: all that hwprobe had before Linux 6.8
NEW_NAMES = "zfa zfh zfhmin zicond zvbb zvfh zvfhmin"


@pytest.mark.parametrize(
    ("hwprobe", "vlen", "text", "march", "absent"),
    [
        (-1, 256, UNKNOWN, "rv64gcv", ""),
        (-1, 0, C910, "rv64gc", "v"),
        (-1, 0, cpuinfo("rv64imafdcvu", 0x5B7), "rv64gc", "v"),
        (0b111, 0, C910, "rv64gc", "v zba zbb zbs"),
        (OLD_BITS, 256, UNKNOWN, "rv64gcv_zba_zbb_zbs", ""),
        (OLD_BITS, 256, LISTS_HALVES, "rv64gcv_zba_zbb_zbs_zfh_zfhmin_zvfh_zvfhmin", ""),
        (OLD_BITS, 0, LISTS_HALVES, "rv64gc_zba_zbb_zbs_zfh_zfhmin", "v"),
        (OLD_BITS | 1 << 29, 256, LISTS_HALVES, "rv64gcv_zba_zbb_zbs", NEW_NAMES),
        (-1, 128, "model name\t: not RISC-V\n", "rv64gcv", ""),
        (-1, 0, LISTS_HALVES + "isa\t: rv64ima", "rv64gc_zba_zbb_zbs_zfh_zfhmin", "v"),
    ],
    ids=["V", "draft", "D1", "false V", "old bits", "listed", "V off", "new bits", "none", "cut"],
)
def test_probes_and_cpuinfo_together(hwprobe, vlen, text, march, absent):
    cores = isa.detect(hwprobe, vlen, text)
    assert (isa.march_of(cores.present), cores.absent) == (march, set(absent.split()))


@pytest.mark.parametrize(
    ("hwprobe", "vlen", "text", "march"),
    [
        (-1, 256, K1_LINUX_6_1, K1_MARCH),
        (OLD_BITS, 256, K1_LINUX_6_1, K1_MARCH),
        (-1, 256, K1_LINUX_6_1[:-9], K1_MARCH),
        (-1, 0, K1_LINUX_6_1, "rv64gc_zba_zbb_zbs_zfh_zfhmin_zicond"),
        (OLD_BITS | 1 << 29, 256, K1_LINUX_6_1, "rv64gcv_zba_zbb_zbs"),
        (-1, 256, K1_LINUX_6_1 + UNKNOWN, "rv64gcv"),
    ],
    ids=["Linux 6.1", "old bits", "cut", "V off", "denied", "beside other cores"],
)
def test_a_k1_is_known_where_its_kernel_says_too_little(hwprobe, vlen, text, march):
    assert isa.march_of(isa.detect(hwprobe, vlen, text).present) == march


BFLOAT16 = {"zfbfmin", "zvfbfmin", "zvfbfwma"}
LISTS_BFLOAT16 = cpuinfo("rv64imafdcv_zve64d_zvbb_zvfbfwma", 0x710)


@pytest.mark.parametrize(
    ("hwprobe", "vlen", "text", "present", "absent"),
    [
        (OLD_BITS | 1 << 17 | 0b111 << 52, 256, "", {"zvbb", *BFLOAT16}, set()),
        (OLD_BITS | 1 << 53, 256, "", {"zvfbfmin"}, {"zvbb", "zfbfmin", "zvfbfwma"}),
        (OLD_BITS | 1 << 17 | 1 << 50, 256, LISTS_BFLOAT16, {"zvbb"}, BFLOAT16),
        (OLD_BITS | 1 << 17, 256, LISTS_BFLOAT16, {"zvbb", *BFLOAT16}, set()),
        (OLD_BITS | 1 << 17, 256, "", {"zvbb"}, set()),
        (-1, 256, LISTS_BFLOAT16, {"zvbb", *BFLOAT16}, set()),
        (-1, 0, LISTS_BFLOAT16, {"zfbfmin"}, set()),
    ],
    ids=["all", "conversions", "denied", "vendor's 6.12", "unknown", "no hwprobe", "V off"],
)
def test_newer_extensions_are_found_on_each_kind_of_kernel(hwprobe, vlen, text, present, absent):
    cores, newer = isa.detect(hwprobe, vlen, text), {"zvbb", *BFLOAT16}
    assert (cores.present & newer, cores.absent & newer) == (present, absent)


def be_a_board(monkeypatch, cores):
    for module in target, target_choice:
        monkeypatch.setattr(module, "HOST_IS_RISCV", True)
        monkeypatch.setattr(module, "host_cores", lambda: cores)


def test_a_board_gets_code_for_its_own_cores(setting, monkeypatch):
    be_a_board(monkeypatch, isa.detect(0b1011, 0, ""))
    assert target_choice.launch_target(setting()).march == "rv64gc_zba"
    assert target_choice.launch_target(setting(MARCH="rv64gc")).march == "rv64gc"
    with pytest.warns(RuntimeWarning, match="rv64gcv_zba_zbb, but this CPU seems to lack v, zbb"):
        chosen = target_choice.launch_target(setting(MARCH="rv64gcv_zba_zbb"))
    assert chosen.march == "rv64gcv_zba_zbb"


@pytest.mark.filterwarnings("error")
def test_what_an_old_kernel_does_not_say_is_the_users_to_choose(setting, monkeypatch):
    be_a_board(monkeypatch, isa.detect(-1, 256, UNKNOWN))
    assert target_choice.launch_target(setting(MARCH=isa.DEFAULT_MARCH)).march == isa.DEFAULT_MARCH


@pytest.mark.parametrize("march", ["rv64gc", isa.DEFAULT_MARCH, "rv64gcv_zbs", "rva22u64_v"])
def test_the_emulated_cpu_has_just_the_isa(setting, march):
    present = emulator.cpu_extensions(setting(QEMU_CPU=isa.qemu_cpu(march, 512)))
    assert present - {"zfa"} == isa.extensions(march)


def test_the_emulated_cpu_is_strict_about_vectors():
    options = set(isa.qemu_cpu("rv64gcv", 1024).split(","))
    assert {"vlen=1024", "rvv_ta_all_1s=true", "rvv_ma_all_1s=true"} <= options
    with pytest.raises(SettingError, match="needs a VLEN of 256 or more, not 128"):
        isa.qemu_cpu("rv64gcv_zvl256b", 128)
