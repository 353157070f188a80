"""The random choices that both generators of scenes make."""

import random
from collections.abc import Mapping
from typing import TypeVar

from tests.harness.differential.scene import Scene

_Choice = TypeVar("_Choice")


class Author:
    _chance: random.Random
    _scene: Scene

    def _draw(self, weights: Mapping[_Choice, int]) -> _Choice:
        return self._chance.choices(list(weights), list(weights.values()))[0]

    def _choose(self, facet: str, weights: Mapping[str, int]) -> str:
        self._scene.facets[facet] = self._draw(weights)
        return self._scene.facets[facet]

    def _maybe(self, share: float) -> bool:
        return self._chance.random() < share
