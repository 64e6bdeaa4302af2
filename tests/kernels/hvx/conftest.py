"""Fixtures for the tests of 8-bit layers."""

from functools import partial

import numpy as np
import pytest

from layer_models import Layers


@pytest.fixture(params=[np.uint8, np.int8])
def layers(request):
    return Layers(request.param)


@pytest.fixture
def check(layers, rewrite_run, tmp_path):
    return partial(layers.compare, rewrite_run, tmp_path)
