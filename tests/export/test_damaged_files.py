"""Seeded damage to .npy and weights files, read under the sanitisers.

DAMAGED_FILES sets how many of each to try, and DAMAGED_SEED the seed.
"""

import io
import os
import random
import re
import struct
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

from support.sanitizers import RUNTIME, build_sanitized
from triton_riscv.export.plan.weights_file import WeightsFile
from triton_riscv.tools import installed_tools

COUNT = int(os.environ.get("DAMAGED_FILES", "2000"))
SEED = int(os.environ.get("DAMAGED_SEED", "0"))
DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
NUMBERS = [0, 1, -1, 63, 65, 2**31, 2**32, 2**61, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
WORDS = [*"(),:'\"{}[<>|=-+ \0\n", "True", "False", "shape", "f8", "O", "1," * 9, "%s" * 40]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    parts = [
        *RUNTIME.glob("model/*.c"),
        RUNTIME / "programs/npy_reader.c",
        RUNTIME / "programs/runner.c",
    ]
    libraries = installed_tools().runtime(cross=False) / "lib"
    parts += [libraries / f"libtriton_riscv_{name}.a" for name in ("library", "runtime")]
    program = tmp_path_factory.mktemp("reader") / "read_files"
    sources = [Path(__file__).with_name("read_files.c"), *parts]
    return build_sanitized(program, sources, ["-Wl,--wrap=exit"])


def answers(reader, kind, contents):
    names = [f"{index:x}" for index in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        Path(name).write_bytes(content)
    done = subprocess.run([reader, kind, *names], capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:].decode(errors="replace")
    return done.stdout.decode().splitlines()


def random_npy(rng):
    dtype = np.dtype(rng.choice("<>") + rng.choice(DTYPES))
    shape = [rng.choice([0, 1, 1, 1, 2, 2, 3]) for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 8]))]
    values = np.random.default_rng(rng.getrandbits(32)).integers(-99, 99, shape)
    file = io.BytesIO()
    array = np.array(values).astype(dtype, order=rng.choice("CF"))
    np.lib.format.write_array(file, array, (rng.randint(1, 3), 0))
    return file.getvalue()


def damaged(rng, content):
    start = rng.randrange(len(content) + 1)
    stop = start + rng.choice([0, 1, 1, 2, 8])
    word = rng.choice(WORDS).encode()
    number = rng.choice(NUMBERS)
    return rng.choice(
        [
            content[:start],
            content[:start] + rng.randbytes(rng.choice([0, 1, 4])) + content[stop:],
            content[:start] + word + content[start + len(word) :],
            content[: start & -8] + struct.pack("<Q", number % 2**64) + content[(start & -8) + 8 :],
            content + rng.randbytes(rng.choice([1, 4, 64])),
        ]
    )


def with_another_header(rng, content):
    """Its length stays right, so the reader gets as far as the dictionary."""
    length_bytes = 2 if content[6] == 1 else 4
    header, _, data = content[8 + length_bytes :].partition(b"\n")
    tokens = re.findall(r"\w+|.", header.decode().rstrip())
    for _ in range(rng.randint(1, 2)):
        numbers = [index for index, token in enumerate(tokens) if token.isdigit()]
        if numbers and rng.random() < 0.5:
            tokens[rng.choice(numbers)] = str(rng.choice(NUMBERS))
        else:
            tokens[rng.randrange(len(tokens))] = rng.choice(["", *WORDS])
    header = "".join(tokens).encode()
    return content[:8] + len(header).to_bytes(length_bytes, "little") + header + data


def as_numpy_reads(content):
    try:
        with warnings.catch_warnings(action="ignore"):
            array = np.load(io.BytesIO(content))
    except Exception:  # of many classes, as it evaluates the header
        return "refused"
    little = array.astype(array.dtype.newbyteorder("<"))
    return f"{array.dtype.str[1:]} {array.shape} {little.tobytes().hex()}"


def test_each_form_that_numpy_writes_is_read(reader):
    rng = random.Random(SEED)
    contents = [random_npy(rng) for _ in range(COUNT // 5)]
    assert answers(reader, "npy", contents) == list(map(as_numpy_reads, contents))


@pytest.mark.parametrize(
    "header",
    [
        '{"descr":"<i2","fortran_order":False,"shape":(1,2)}',
        "{ 'shape' : ( 1 , 2 , ) ,\t'fortran_order' : False , 'descr' : '=i2' , }  \r\n",
    ],
)
def test_a_header_as_another_program_writes_it(reader, header):
    content = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + b"abcd"
    assert answers(reader, "npy", [content]) == ["i2 (1, 2) 61626364"]


def test_a_damaged_npy_file_is_refused_or_read_as_numpy_reads_it(reader):
    rng = random.Random(SEED)
    changes = [damaged, with_another_header]
    contents = [rng.choice(changes)(rng, random_npy(rng)) for _ in range(COUNT)]
    found = answers(reader, "npy", contents)
    for content, answer in zip(contents, found, strict=True):
        assert answer == "refused" or answer == as_numpy_reads(content), content
    assert COUNT // 2 < found.count("refused") < COUNT - COUNT // 20


def test_only_the_models_own_weights_are_accepted(reader):
    rng = random.Random(SEED)
    weights = WeightsFile()
    weights.add(np.frombuffer(rng.randbytes(100), np.uint8))
    weights.write(Path("weights.bin"))
    own = Path("weights.bin").read_bytes()
    contents = [own]
    for _ in range(COUNT):
        content = damaged(rng, own)
        if rng.random() < 0.3:  # with the right length in its header, it gets further
            content = content[:16] + struct.pack("<Q", len(content)) + content[24:]
        contents.append(content)
    expected = ["accepted" if content == own else "refused" for content in contents]
    assert answers(reader, "weights", contents) == expected
