"""A Python call as a command line, whose files and formulas may be in memory."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from numbers import Number
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _files, _native
from ._results import Image, Notice, Result

PathLike: TypeAlias = str | os.PathLike[str]
Document: TypeAlias = PathLike | Mapping[str, Any]
"""A name, a path, the text of a file, or a dict in the shape of its TOML."""
Function: TypeAlias = str | Callable[[NDArray[np.float64]], ArrayLike]
"""A formula, or a callable from an n x dim array to n values."""
Table: TypeAlias = Any
"""A path, an array, a data frame or a dict of columns."""
Option: TypeAlias = Any
"""The value of an option of the command. True is a flag, and None leaves the default."""

AnyCall = TypeVar("AnyCall", bound="Call")
AnyResult = TypeVar("AnyResult", bound=Result)
AnyCallable = TypeVar("AnyCallable", bound=Callable[..., object])

# How long an interrupted command may take to end before it is left to do so alone. A render first saves its work.
SECONDS_TO_END = {"render": 600.0}


def documented(*words: str) -> Callable[[AnyCallable], AnyCallable]:
    """Adds the command's help to a docstring."""

    def add(function: AnyCallable) -> AnyCallable:
        function.__doc__ = (
            f"{function.__doc__ or ''}\n\nOptions are keywords, with _ for -.\n\n{_native.help([*words])}"
        )
        return function

    return add


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


class Call:
    def __init__(self, *words: str) -> None:
        self._words = words
        self._loans: list[_native.Loan] = []
        self._functions: dict[str, Callable[..., ArrayLike]] = {}

    def __enter__(self: AnyCall) -> AnyCall:  # noqa: PYI019 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self._loans.clear()
        if "_folder" in vars(self):
            self._folder.cleanup()

    @cached_property
    def _folder(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="reweight-")

    def scratch(self, name: str) -> Path:
        """A path that lasts as long as the call."""
        return Path(tempfile.mkdtemp(dir=self._folder.name), name)

    def lend(self, name: str, ending: str, contents: bytes) -> str:
        self._loans.append(_native.Loan(name, ending, contents))
        return self._loans[-1].path

    def table(self, name: str, data: Table) -> PathLike:
        return data if is_path(data) else self.lend(name, "", _files.npy(data))

    def document(self, name: str, document: Document) -> PathLike:
        if isinstance(document, Mapping):
            document = _files.toml(document) + "\n"
        if not isinstance(document, str) or not ("\n" in document or document.startswith("<")):
            return document
        return self.lend(name, ".xml" if document.lstrip().startswith("<") else ".toml", document.lstrip().encode())

    def image(self, name: str, image: PathLike | ArrayLike) -> PathLike:
        if isinstance(image, str | os.PathLike):
            return image
        if isinstance(image, Image):
            image.save(path := self.scratch(f"{name}.exr"))
        else:
            (path := self.scratch(f"{name}.pfm")).write_bytes(_files.pfm(image))
        return path

    def run(self, kind: type[AnyResult], operands: Iterable[PathLike], options: Mapping[str, Option]) -> AnyResult:
        flags = [word for name, value in options.items() for word in self._flags(name, value)]
        arguments = ["reweight", *self._words, *flags, "--", *(os.fspath(operand) for operand in operands)]
        dim = options.get("dim")
        job = _native.Job(arguments, [(name, dim and max(int(dim), 0)) for name in self._functions])
        result = kind(self._serve(job))
        for notice in result.json.get("notices", []):
            warnings.warn(notice, Notice, stacklevel=3)
        return result

    def _flags(self, name: str, value: Option) -> list[str]:
        flag = f"-{name}" if name in ("n", "o") else f"--{name.replace('_', '-')}"
        if value is None or isinstance(value, bool | np.bool_):
            return [flag] if value else []
        if callable(value):
            self._functions[label := f"<{name}>"] = value
            return [f"{flag}={label}"]
        if isinstance(value, Mapping):
            return [f"{flag}={key}={_text(inner)}" for key, inner in value.items()]
        if isinstance(value, list | tuple) and not all(isinstance(item, Number) for item in value):
            return [f"{flag}={_text(item)}" for item in value]
        return [f"{flag}={text}"] if (text := _text(value)) or isinstance(value, str) else []

    def _serve(self, job: _native.Job) -> _native.Answer:
        """The user's functions run on this thread, one call at a time, so they need not be thread-safe."""
        try:
            while not isinstance(event := job.wait(), _native.Answer):
                if event is not None:
                    name, dim, points = event
                    job.reply(self._evaluate(name, np.frombuffer(points).reshape(-1, dim)))
        except BaseException:
            deadline = time.monotonic() + SECONDS_TO_END.get(self._words[0], 1.0)
            while not job.stop() and time.monotonic() < deadline:
                pass
            raise
        return event

    def _evaluate(self, name: str, points: NDArray[np.float64]) -> bytes:
        values = _files.numbers(self._functions[name](points))
        # scipy gives a lone point's value without an axis.
        if values.shape not in [(len(points),), (len(points), 1)] and not values.size == len(points) == 1:
            raise ValueError(f"{name} gave shape {values.shape} for points of shape {points.shape}; give a value a row")
        return values.astype(float).tobytes()


def _text(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return ",".join(f"[{_text(item)}]" if isinstance(item, list | tuple) else _text(item) for item in value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
