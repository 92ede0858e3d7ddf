"""`classify` as RISC-V code, against transformers."""

from pathlib import Path

import pytest

from support.exports import run
from support.programs import need_component
from support.sshd import use_real_ssh
from support.task_models import (
    call_from_c,
    exported,
    in_new_folder,
    label_probabilities,
    save_classifier_and_photo,
)
from triton_riscv.commands import run as run_command
from triton_riscv.errors import InputError


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with in_new_folder(tmp_path_factory) as folder:
        expected = save_classifier_and_photo()
        return exported() / "classify", folder / "photo.png", expected


def test_the_labels_are_those_of_transformers(made):
    program, photo, expected = made
    assert label_probabilities(run(program, photo)) == expected[:5]
    assert label_probabilities(run(program, "-", "--top=99", stdin=photo.read_bytes())) == expected


def test_the_c_library(made):
    program, photo, expected = made
    statements = r"""float found[model_classifier.label_count];
        if (triton_riscv_classify(model, &model_classifier, file, 9, found) !=
            TRITON_RISCV_TASK_BAD_INPUT) return 1;
        if (triton_riscv_classify(model, &model_classifier, file, bytes, found)) return 1;
        for (int i = 0; i < model_classifier.label_count; i++)
          printf("%f\t%s\n", found[i], model_classifier.labels[i]);"""
    found = label_probabilities(call_from_c(program.parent, statements, photo.read_bytes()))
    assert dict(found) == dict(expected)


def test_a_bad_file_is_named(made):
    Path("empty.jpg").touch()
    with open("huge.png", "wb") as file:
        file.truncate(1 << 34)
    for name, message in [
        ("empty.jpg", "empty.jpg: the file is empty"),
        ("huge.png", "huge.png has more than 268435456 bytes"),
        ("absent.png", "cannot read absent.png: No such file"),
        (".", "cannot read .: Is a directory"),
    ]:
        assert message in run(made[0], name, status=1)


def test_on_a_board(made, tmp_path, monkeypatch, capfd):
    program, photo, expected = made
    use_real_ssh(tmp_path / "board", monkeypatch)
    assert run_command.main([str(program), str(photo), "--top", "2"]) == 0
    assert label_probabilities(capfd.readouterr().out) == expected[:2]


def test_convolutions_are_calibrated_on_a_folder_of_images(made):
    _, photo, expected = made
    flags = ["--host", "--weights=int8", "--calibration-images", photo.parent]
    program = exported(*flags, model=str(photo.with_name("tiny"))) / "classify"
    found = dict(label_probabilities(run(program, photo, "--top=7")))
    assert found == pytest.approx({name: value.expected for name, value in expected}, abs=0.02)
    assert found != dict(expected)


def test_each_processors_own_reading_of_its_settings():
    need_component("transformers")
    import transformers

    from triton_riscv.export.tasks.classification.preprocessing import Geometry, find_geometry

    for name, options, expected in [
        ("ViT", {}, Geometry(224, 224, False, 0, 224, 224)),
        ("DeiT", {}, Geometry(224, 224, True, 0, 256, 256)),
        ("MobileNetV2", {}, Geometry(224, 224, False, 256)),
        ("Levit", {}, Geometry(224, 224, True, 256)),
        ("ConvNext", {}, Geometry(384, 384, True, 0, 384, 384)),
        ("ConvNext", {"size": 224, "crop_pct": 0.95}, Geometry(224, 224, True, 235)),
    ]:
        processor = getattr(transformers, f"{name}ImageProcessorPil")(**options)
        assert find_geometry(processor, name) == expected
    with pytest.raises(InputError, match="MobileViTImageProcessorPil does more than"):
        find_geometry(transformers.MobileViTImageProcessorPil(), "it swaps red and blue")
