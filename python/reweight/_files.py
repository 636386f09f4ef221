"""Python's values as the contents of the files that commands read."""

import io
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class _Fields(list[object]):
    """The header that numpy writes on its own is ASCII, so other letters in a name must be escaped."""

    def __repr__(self) -> str:
        return ascii(list(self))


def npy(data: Any) -> bytes:  # noqa: ANN401
    """An array as numpy.save has it, or a table as one record with a vector for each column. It makes one copy."""
    descr: object
    if (named := columns(data)) is None:
        arrays = [np.ascontiguousarray(numbers(data))]
        descr, shape = np.lib.format.dtype_to_descr(arrays[0].dtype), arrays[0].shape
    else:
        arrays = [np.ascontiguousarray(column) for column in named.values()]
        descr = _Fields((name, column.dtype.str, (max(len(column), 1),)) for name, column in named.items())
        shape = (min(len(arrays[0]), 1),)
    header = io.BytesIO()
    np.lib.format.write_array_header_2_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    return b"".join([header.getvalue(), *(array.reshape(-1).view(np.uint8).data for array in arrays)])


def numbers(values: ArrayLike) -> NDArray[Any]:
    """An array of a type that the command reads. A masked value is NaN, which it refuses."""
    if np.iscomplexobj(values):
        raise TypeError("complex numbers have no meaning here; give real ones")
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(np.where(np.ma.getmaskarray(values), np.nan, values.data))
    array = np.asarray(values)
    return array if array.dtype.names or array.dtype == np.float32 else array.astype(float, copy=False)


def columns(data: Any) -> dict[str, NDArray[Any]] | None:  # noqa: ANN401
    """Those of a data frame or a mapping."""
    names = list(data) if isinstance(data, Mapping) else getattr(data, "columns", None)
    if names is None:
        return None
    found = {str(name): _column(data[name]) for name in names}
    shapes = {column.shape for column in found.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        listed = ", ".join(f"{name} {column.shape}" for name, column in found.items())
        raise ValueError(f"give columns of one length, not {listed}")
    return found


def _column(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind in "iu":
        # Long identifiers would collide as floats.
        return array
    try:
        return numbers(values) if array.dtype.kind not in "USMm" else array.astype(str)
    except ValueError:
        return array.astype(str)


def pfm(pixels: ArrayLike) -> bytes:
    array = np.asarray(pixels, "<f4")
    if array.ndim != 2 and array.shape[2:] != (3,):
        raise ValueError(f"an image is height x width x 3, or height x width, not {array.shape}")
    kind = "Pf" if array.ndim == 2 else "PF"
    return f"{kind}\n{array.shape[1]} {array.shape[0]}\n-1\n".encode() + array[::-1].tobytes()


def toml(document: Mapping[str, Any]) -> str:
    """With a line for each entry of a section, so that an error's place says something."""

    def lines(entries: Mapping[str, Any]) -> str:
        return "".join(f"{_key(key)} = {_value(value)}\n" for key, value in entries.items() if value is not None)

    sections = {name: value for name, value in document.items() if isinstance(value, Mapping)}
    head = lines({key: value for key, value in document.items() if key not in sections})
    return head + "".join(f"[{_key(name)}]\n{lines(entries)}" for name, entries in sections.items())


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        pairs = (f"{_key(key)} = {_value(inner)}" for key, inner in value.items() if inner is not None)
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value if isinstance(value, int) else str(value), ensure_ascii=False)
