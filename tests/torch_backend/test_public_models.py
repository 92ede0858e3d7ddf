"""Public models with their real weights, which come from Hugging Face."""

import pytest

from support.models import matches_eager
from support.public_models import PUBLIC

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_model_compiles_strictly_and_matches_eager(name):
    model, inputs = PUBLIC[name]()
    matches_eager(model, *inputs)
