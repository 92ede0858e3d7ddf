"""Exports an image classifier."""

from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from PIL import Image, ImageOps
from torch import Tensor, nn

from ....deploy.program import c_string
from ....errors import InputError
from ....kernels.tiles import chosen_for
from ....kernels.weight_formats import WEIGHT_FORMATS
from ....torch.tracing.modules import Example, lower_module
from ....torch.tracing.state import Call
from ...c_libraries import jpeg_decoder
from ...codegen.literals import c_array, c_struct
from ...folder import RUN, Progress, check_destination, write_folder
from ...machine import Machine
from ...plan.planner import make_plan
from ...tokenizer.tables import Tables
from ..pretrained.c_task import INPUT_FILES, LIBRARY, PLAN, c_task
from ..pretrained.model_code import naming_failures, without_full_masks
from ..pretrained.options import Options
from ..pretrained.source import Source, load, require_weights
from .preprocessing import Geometry, Normalise, find_geometry

_PROGRAMS = {"classify": ("programs/classify.c", *INPUT_FILES)}
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
_MOST_CALIBRATION_IMAGES = 128


class _Classifier(torch.nn.Module):  # type: ignore[misc]
    """From pixels to probabilities, as transformers' pipeline gives them."""

    def __init__(self, normalise: nn.Module, model: nn.Module) -> None:
        super().__init__()
        self.normalise, self.model = normalise, model

    def forward(self, pixels: Tensor) -> Tensor:
        with without_full_masks():
            logits = self.model(pixel_values=self.normalise(pixels)).logits[0]
        config = self.model.config
        is_each_alone = config.problem_type == "multi_label_classification" or len(logits) == 1
        return logits.sigmoid() if is_each_alone else logits.softmax(0)


def export_classifier(
    source: Source, folder: Path, machine: Machine, progress: Progress, options: Options
) -> None:
    check_destination(folder, LIBRARY, [*RUN, *_PROGRAMS])
    processor = load(transformers.AutoImageProcessor, source.name, backend="pil")
    geometry = find_geometry(processor, source.name)
    calibration = None
    if options.calibration_images:
        calibration = list(_calibration_calls(options.calibration_images, geometry))
    progress("loading the weights")
    kind = transformers.AutoModelForImageClassification
    model, report = load(kind, source.name, dtype=torch.float32, output_loading_info=True)
    require_weights(source, report["missing_keys"], "image classifier")
    progress("tracing, and lowering to Triton kernels")
    classifier = _Classifier(Normalise(processor), model).eval()
    example = Example(_call_on(torch.zeros(geometry.height, geometry.width, 3, dtype=torch.uint8)))
    weight_format = WEIGHT_FORMATS[options.weights or "f32"]
    with naming_failures(source.config.model_type), chosen_for(machine.cpu.target):
        entry_points = lower_module(classifier, [example], weight_format, calibration)
    names = source.config.id2label
    labels = [" ".join(str(names.get(at, at)).split()) for at in range(source.config.num_labels)]
    sizes = c_struct({field: int(value) for field, value in geometry._asdict().items()})
    inner = c_struct(plan=PLAN, geometry=sizes)
    public = c_struct(
        name=c_string(source.name),
        label_count=len(labels),
        labels=c_array("const char *const", map(c_string, labels)),
        tables=f"&(const struct triton_riscv_classifier_tables){inner}",
    )
    task = c_task(
        {"classifier": public},
        Tables(),
        programs=_PROGRAMS,
        library_files=("image/*.c", "libraries/lodepng.c"),
        vector_files=("libraries/pillow.c", *jpeg_decoder()),
        headers=("image/classifier.h",),
        inner_header="image/image.h",
    )
    write_folder(make_plan(entry_points), folder, LIBRARY, machine, task, progress)


def _call_on(pixels: Tensor) -> Call:
    return Call("forward", ((pixels,), {}))


def _calibration_calls(folder: Path, geometry: Geometry) -> Iterator[Call]:
    """Of many images, some that are spread evenly. A hidden file is an editor's or a system's."""
    files = sorted(
        file
        for file in folder.rglob("[!.]*")
        if file.suffix.lower() in _IMAGE_SUFFIXES and file.is_file()
    )
    if not files:
        raise InputError(f"{folder} is not a folder with JPEG or PNG images")
    for file in files[:: -(-len(files) // _MOST_CALIBRATION_IMAGES)]:
        try:
            with Image.open(file) as image:
                yield _call_on(geometry.pixels_of(ImageOps.exif_transpose(image).convert("RGB")))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot read {file}: {error}") from None
