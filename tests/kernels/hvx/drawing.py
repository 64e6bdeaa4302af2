"""Seeded random choices. Set REWRITE_TEST_SEED to draw other cases."""

import os
from typing import Any

import numpy as np


class Drawing:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng([seed, int(os.environ.get("REWRITE_TEST_SEED", "0"))])

    def draw(self, *choices: Any, count: int | None = None) -> Any:
        """One of the choices, or a list of `count` of them."""
        if count is not None:
            return [self.draw(*choices) for _ in range(count)]
        return choices[self.random.integers(len(choices))]
