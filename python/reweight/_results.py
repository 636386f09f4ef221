"""What commands return: their JSON as attributes, their table as text, and their figure."""

import base64
import html
import json
import os
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import Answer


class Notice(UserWarning):
    """A note or warning that the command would print, such as what a scene's reader replaced."""


class Record(dict[str, Any]):
    """An object of the command's JSON, whose keys are attributes too. What is not finite is None."""

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name not in self:
            raise AttributeError(f"there is no {name!r}, only {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Result:
    """The keys of the command's JSON are its attributes. It prints as the command's table, and draws itself."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self.json: Record = json.loads(answer.json, object_hook=Record)

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name.startswith("_") or name == "json":
            raise AttributeError(name)
        return getattr(self.json, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __repr__(self) -> str:
        return self._answer.text.rstrip()

    def __reduce__(self) -> str:
        raise TypeError("a result holds native memory and cannot be pickled; pass on its `json` or its arrays")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the figure in any format that the command does, as the name ends; an image as .exr or .png."""
        self._answer.save(path)

    @cached_property
    def _png(self) -> bytes | None:
        if not self._answer.has_figure:
            return None
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "figure.png"))
            return Path(folder, "figure.png").read_bytes()

    def _repr_png_(self) -> bytes | None:
        return self._png

    def _repr_html_(self) -> str:
        source = self._png and base64.b64encode(self._png).decode()
        figure = f'<img alt="figure" style="max-width:100%" src="data:image/png;base64,{source}">' if source else ""
        return f"{figure}<pre>{html.escape(repr(self))}</pre>"


class Image(Result):
    """A render, top row first, in linear light."""

    mean: NDArray[np.float32]
    """The estimate: height x width x 3."""
    variance: NDArray[np.float32]
    """Its squared standard error."""
    ci95: NDArray[np.float32]
    """Half the width of its 95% interval."""
    ess: NDArray[np.float32]
    """The effective sample size: height x width."""
    samples: NDArray[np.float32]
    """The paths traced for each pixel."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        values = np.frombuffer(answer.pixels(), np.float32).reshape(self.json.height, self.json.width, -1)
        self.mean, self.variance, self.ci95 = (values[..., start : start + 3] for start in (0, 3, 6))
        self.ess, self.samples = values[..., 9], values[..., 10]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.mean.astype(dtype or np.float32, copy=bool(copy))


class Comparison(Result):
    """Strategies side by side."""

    results: list[Record]
    """A row for each scene, sweep value and column."""


class Findings(Result):
    """An experiment's results, by method: `findings["snis"].estimate`. In a sweep each figure is an array."""

    results: list[Record]
    """A row for each sweep value and method."""

    def __getitem__(self, method: str) -> Record:
        rows: list[Record] = [row for row in self.results if row.method == method]
        if not rows:
            raise KeyError(f"there is no method {method!r}, only {', '.join(self)}")
        return _columns(rows) if "sweep" in rows[0] else rows[0]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(row.method for row in self.results))

    @property
    def best(self) -> Record:
        """The result that the table recommends."""
        return self[self.json.best]


def _columns(rows: list[Record]) -> Record:
    def column(values: list[Any]) -> object:
        if all(isinstance(value, Record) for value in values):
            return _columns(values)
        is_text = any(isinstance(item, str) for value in values for item in np.ravel(np.array(value, object)))
        return values if is_text else np.array(values, float)

    return Record({key: column([row.get(key) for row in rows]) for key in rows[0]})
