"""Audio and images as people have them, through the decoders under AddressSanitizer."""

import io
import random
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

from support.programs import need_component
from triton_riscv.export.c_libraries import include_flags, jpeg_decoder
from triton_riscv.export.machine import Machine


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    need_component("program-test-tools")
    folder, machine = tmp_path_factory.mktemp("media"), Machine(None, None, host=True)
    machine.cc += ["-O1", "-fsanitize=address"]
    files = ["image/*.c", "speech/audio.c", "llm/session.c", "model/model.c", "programs/runner.c"]
    files += ["programs/io/input.c", "libraries/[lmpsu]*.c", *jpeg_decoder()]
    objects = machine.compile_runtime(files, folder, include_flags())
    source, program = Path(__file__).with_name("decode_media.c"), folder / "decode_media"
    subprocess.run(
        [*machine.cc, source, *objects, "-Wl,--gc-sections", "-lm", "-o", program], check=True
    )
    return program


def decoded(decoder, how, contents):
    """For each, the bytes of the result or the text of the error."""
    files = [Path(f"{how}-{index}") for index in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    subprocess.run([decoder, how, *files], check=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
    errors = [Path(f"{file}.error") for file in files]
    return [e.read_text() if e.exists() else e.with_suffix(".out").read_bytes() for e in errors]


def tones(rate, seconds=0.5):
    times = np.arange(int(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * 440 * times) + 0.2 * np.sin(2 * np.pi * 2500 * times)


def audio_file(samples, rate, kind="WAV", subtype=None):
    import soundfile

    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


def test_any_rate_channels_and_sample_type(decoder):
    kinds = [("WAV", each) for each in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    kinds += [("WAV", "ULAW"), ("WAVEX", "PCM_24"), ("RF64", "PCM_16"), ("FLAC", "PCM_24")]
    cases = [(kind, rate) for kind in kinds for rate in (8000, 16000, 22050, 44100, 48000, 96000)]
    files = []
    for index, (kind, rate) in enumerate(cases):
        weights = [[1], [1.5, 0.5], [0, 2, 1, 1, 1, 1]][(index + index // 6) % 3]
        above = 0.05 * np.sin(2 * np.pi * 10000 * np.arange(rate // 2) / rate) * (rate > 20000)
        files.append(audio_file(np.outer(0.8 * tones(rate) + above, weights), rate, *kind))
    for (kind, rate), result in zip(cases, decoded(decoder, "audio", files), strict=True):
        samples = np.frombuffer(result, np.float32)
        assert abs(len(samples) - 8000) <= 1, (kind, rate)
        error = np.abs(samples[200:7800] - 0.8 * tones(16000)[200:7800]).max()
        assert error < (0.02 if kind[1] in ("PCM_U8", "ULAW") else 0.002), (kind, rate)


def test_mp3_and_a_wav_from_a_pipe(decoder):
    mp3 = audio_file(np.outer(tones(44100, 2), [1, 1]), 44100, "MP3")
    wav = audio_file(tones(16000), 16000)
    piped = wav[:4] + b"\xff" * 4 + wav[8:40] + b"\xff" * 4 + wav[44:]
    tag = b"ID3\4\0\0\0\0\1\0" + bytes(128)
    plain, tagged, whole, streamed = decoded(decoder, "audio", [mp3, tag + mp3, wav, piped])
    assert plain == tagged and whole == streamed
    spectrum = np.abs(np.fft.rfft(np.frombuffer(plain, np.float32)[8000:24000])) / 8000
    assert spectrum[[440, 2500]] == pytest.approx([0.3, 0.2], abs=0.02)


def test_bad_audio_is_named(decoder):
    wav, flac = (audio_file(tones(16000, 2), 16000, kind) for kind in ("WAV", "FLAC"))
    hours = bytearray(flac)
    hours[22:26] = struct.pack(">I", 5 * 3600 * 16000)
    cases = {
        "the file is empty": b"",
        "not WAV, FLAC or MP3": audio_file(tones(16000), 16000, "OGG"),
        "WAV file is cut short": wav[:5000],
        "FLAC file is damaged": flac[: len(flac) // 2],
        "the file is damaged": b"RIFF\4\0\0\0WAVE",
        "the audio is empty": audio_file(np.zeros(0), 16000),
        "not finite": audio_file(np.array([0, np.nan]), 16000, "WAV", "FLOAT"),
        "has 10 samples a second": audio_file(np.zeros(5), 10),
        "longer than 4 hours": bytes(hours),
    }
    for message, error in zip(cases, decoded(decoder, "audio", [*cases.values()]), strict=True):
        assert message in error


def picture(width, height):
    from PIL import Image

    coarse = np.random.default_rng(0).integers(256, size=(height // 9 + 2, width // 9 + 2, 4))
    image = Image.fromarray(coarse.astype(np.uint8))
    return Image.merge("RGBA", [band.resize((width, height)) for band in image.split()])


def image_file(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("geometry", [(40, 32, 32, 1), (0, 48, 30, 0), (300, 290, 280, 1)], ids=str)
def test_the_pixels_are_pillows(decoder, geometry):
    from PIL import Image, ImageOps

    from triton_riscv.export.tasks.classification.preprocessing import Geometry

    edge, width, height, is_bicubic = geometry
    reference = Geometry(width, height, is_bicubic, edge, width, height)
    modes = ("RGB", "RGBA", "L", "LA", "P", "1")
    files = [image_file(picture(201, 135).convert(mode), "PNG") for mode in modes]
    files += [image_file(picture(*size), "PNG") for size in ((1, 1), (3, 500), (48, 30), (40, 77))]
    chance = random.Random(0)
    files += [image_file(picture(*chance.choices(range(2, 700), k=2)), "PNG") for _ in range(12)]
    colours = picture(135, 201).convert("RGB")
    files += [image_file(colours.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")]
    files += [image_file(colours, "JPEG", progressive=True, subsampling=0)]
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x10F], exif[0x112], exif.endian = "maker", orientation, "<>"[orientation % 2]
        files += [image_file(colours, kind, exif=exif) for kind in ("JPEG", "PNG")]
    results = decoded(decoder, ",".join(map(str, geometry)), files)
    for index, (file, result) in enumerate(zip(files, results, strict=True)):
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")
        found = np.frombuffer(result, np.uint8).reshape(height, width, 4)[..., :3]
        np.testing.assert_array_equal(found, reference.pixels_of(upright), str(index))


def test_a_jpeg_that_needs_no_resizing_is_pillows_to_the_bit(decoder):
    from PIL import Image

    colours = picture(67, 45).convert("RGB")
    files = [image_file(colours.convert(mode), "JPEG") for mode in ("L", "CMYK")]
    files += [
        image_file(colours, "JPEG", subsampling=subsampling, **options)
        for subsampling in range(3)
        for options in ({"quality": 30}, {"progressive": True}, {"restart_marker_rows": 1})
    ]
    files.append(image_file(colours, "JPEG", keep_rgb=True))
    files.append(files[2].replace(b"\xff\xc0", b"padding\xff\xc0", 1))  # as some cameras write
    for file, result in zip(files, decoded(decoder, "0,67,45,1", files), strict=True):
        found = np.frombuffer(result, np.uint8).reshape(45, 67, 4)[..., :3]
        np.testing.assert_array_equal(found, Image.open(io.BytesIO(file)).convert("RGB"))


def test_a_bad_image_is_named(decoder):
    png, jpeg = (image_file(picture(90, 60).convert("RGB"), kind) for kind in ("PNG", "JPEG"))
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + png[24:29]
    frame = jpeg.index(b"\xff\xc0") + 5
    scans = image_file(picture(90, 60).convert("L"), "JPEG", progressive=True)
    first = scans.index(b"\xff\xda")
    second = scans.index(b"\xff\xc4", first)
    scans = scans[: first + 9] + b"\0" + scans[first + 10 :]  # at full precision, it may repeat
    cases = {
        "the file is empty": b"",
        "not a JPEG or PNG": image_file(picture(9, 9), "GIF"),
        "too thin: its 1 by 60000 pixels": image_file(picture(1, 60000), "PNG"),
        "PNG image is damaged": png[:-200],
        "invalid CRC": png[:99] + bytes([png[99] ^ 1]) + png[100:],
        "has 60000 by 60000 pixels": png[:12]
        + header
        + struct.pack(">I", zlib.crc32(header))
        + png[33:],
        "JPEG image is cut short": jpeg[:-200],
        "premature end of data": jpeg[:-200] + jpeg[-2:],
        "more than 100 scans": scans[:second] + scans[first:second] * 100 + scans[second:],
        "has 20000 by 20000 pixels": jpeg[:frame]
        + struct.pack(">HH", 20000, 20000)
        + jpeg[frame + 4 :],
    }
    for message, error in zip(cases, decoded(decoder, "32,8,8,1", [*cases.values()]), strict=True):
        assert message in error


def test_damage_anywhere_gives_a_result_or_an_error(decoder):
    from PIL import Image

    exif, image = Image.Exif(), picture(24, 16).convert("RGB")
    exif[0x112] = 6
    sounds = [audio_file(tones(22050, 0.1), 22050, kind) for kind in ("WAV", "FLAC", "MP3")]
    images = [image_file(image, kind, exif=exif) for kind in ("JPEG", "PNG")]
    chance = random.Random(0)

    def damaged(content):
        changed = bytearray(content[: chance.choice([len(content), chance.randrange(1, 200)])])
        for _ in range(chance.randrange(1, 4)):
            changed[chance.randrange(min(len(changed), 300))] = chance.choice([0, 1, 127, 255])
        return bytes(changed)

    for how, originals in ("audio", sounds), ("8,8,8,1", images):
        results = decoded(decoder, how, [damaged(each) for each in originals for _ in range(100)])
        assert all(results) and {type(each) for each in results} == {bytes, str}
