"""The experiments of `reweight estimate`.

`smoothed`, `draws` and `pointwise` write a table if they are paths. If they are True, the findings have an attribute of
that name, which maps its columns to arrays.
"""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _files
from ._call import Call, Function, Option, PathLike, Table, documented, is_path
from ._results import Findings, Record

__all__ = ["anneal", "bridge", "hemisphere", "loo", "off_policy", "rare", "rbm", "snis", "tail", "variance", "weights"]


class _Experiment(Call):
    def __init__(self, name: str) -> None:
        super().__init__("estimate", name)

    def find(self, options: dict[str, Option], *operands: PathLike) -> Findings:
        for name in {"prior", "inputs"} & set(options):
            if isinstance(options[name], Mapping):
                options[name] = "; ".join(f"{key} ~ {value}" for key, value in options[name].items())
        if options.get("data") is not None:
            options["data"] = self.table("data", options["data"])
        wanted = [name for name in ("smoothed", "draws", "pointwise") if options.get(name) is True]
        tables = {name: self.scratch(f"{name}.csv") for name in wanted}
        findings = self.run(Findings, operands, {**options, **tables})
        vars(findings).update({name: _read(path) for name, path in tables.items()})
        return findings


def _read(path: Path) -> Record:
    with path.open(encoding="utf-8-sig", newline="") as file:
        columns = zip(*csv.reader(file), strict=True)
        return Record({name: np.array([float(cell or "nan") for cell in cells]) for name, *cells in columns})


def _is_paths(value: object) -> bool:
    return is_path(value) or isinstance(value, list | tuple) and len(value) > 0 and all(map(is_path, value))


def _paths(value: Any) -> list[PathLike]:  # noqa: ANN401
    return [value] if is_path(value) else list(value)


@documented("estimate", "tail")
def tail(**options: Option) -> Findings:
    with _Experiment("tail") as experiment:
        return experiment.find(options)


@documented("estimate", "variance")
def variance(**options: Option) -> Findings:
    with _Experiment("variance") as experiment:
        return experiment.find(options)


@documented("estimate", "hemisphere")
def hemisphere(**options: Option) -> Findings:
    with _Experiment("hemisphere") as experiment:
        return experiment.find(options)


@documented("estimate", "snis")
def snis(log_target: Function | None = None, f: Function | None = None, **options: Option) -> Findings:
    """A callable needs `dim`."""
    with _Experiment("snis") as experiment:
        return experiment.find({"log_target": log_target, "f": f, **options})


@documented("estimate", "anneal")
def anneal(
    log_target: Function | None = None, *, log_likelihood: Function | None = None, **options: Option
) -> Findings:
    """A callable needs `dim`, or gets a column for each variable of `prior`, which may be a dict."""
    with _Experiment("anneal") as experiment:
        return experiment.find({"log_target": log_target, "log_likelihood": log_likelihood, **options})


@documented("estimate", "rare")
def rare(limit_state: Function | None = None, **options: Option) -> Findings:
    """A callable needs `dim`, or gets a column for each variable of `inputs`, which may be a dict."""
    with _Experiment("rare") as experiment:
        return experiment.find({"limit_state": limit_state, **options})


@documented("estimate", "weights")
def weights(log_weight: Table, f: ArrayLike | None = None, **options: Option) -> Findings:
    """Takes log weights as a vector or as chains x draws, with `f` of the same shape; or a table, or paths."""
    with _Experiment("weights") as experiment:
        if _is_paths(log_weight) or _files.columns(log_weight) or (array := _files.numbers(log_weight)).dtype.names:
            if f is not None:
                raise TypeError("`f` goes with an array of weights; choose a table's column with `f_column`")
            files = _paths(log_weight) if _is_paths(log_weight) else [experiment.table("log_weight", log_weight)]
            return experiment.find(options, *files)
        columns = {"log_weight": array} if f is None else {"log_weight": array, "f": _files.numbers(f)}
        if array.ndim not in (1, 2) or any(column.shape != array.shape for column in columns.values()):
            shapes = " and ".join(str(column.shape) for column in columns.values())
            raise ValueError(f"give a vector or chains x draws, with f of the same shape, not {shapes}")
        stacks = [np.atleast_2d(column.squeeze()) for column in columns.values()]
        chains = [dict(zip(columns, chain, strict=True)) for chain in zip(*stacks, strict=True)]
        return experiment.find(options, *(experiment.table("log_weight", chain) for chain in chains))


@documented("estimate", "loo")
def loo(log_lik: Table, versus: Table | None = None, **options: Option) -> Findings:
    """Takes chains x draws x observations, draws x observations, ArviZ's InferenceData, or paths."""
    with _Experiment("loo") as experiment:

        def files(name: str, model: Table) -> list[PathLike]:
            if _is_paths(model):
                return _paths(model)
            if (group := getattr(model, "log_likelihood", None)) is not None:
                names = [options["variable"]] if "variable" in options else list(group.data_vars)
                if len(names) != 1:
                    raise ValueError(f"choose one of {', '.join(names)} with `variable`")
                model = group[names[0]].transpose("chain", "draw", ...).values
                model = model.reshape(*model.shape[:2], -1)
            array = _files.numbers(model)
            return [experiment.table(name, array.reshape(*array.shape[:2], -1) if array.ndim > 3 else array)]

        second = None if versus is None else files("versus", versus)
        return experiment.find({"versus": second, **options}, *files("log_lik", log_lik))


@documented("estimate", "off-policy")
def off_policy(log: Table | None = None, **options: Option) -> Findings:
    """Takes a data frame, a dict of columns or a path."""
    with _Experiment("off-policy") as experiment:
        return experiment.find(options, *([] if log is None else [experiment.table("log", log)]))


@documented("estimate", "bridge")
def bridge(samples: Table, **options: Option) -> Findings:
    """Takes a data frame, a dict of columns or a path."""
    with _Experiment("bridge") as experiment:
        return experiment.find(options, experiment.table("samples", samples))


@documented("estimate", "rbm")
def rbm(*models: PathLike | Mapping[str, ArrayLike], **options: Option) -> Findings:
    """A model is a path, or a dict of `weights`, `visible_bias` and `hidden_bias`. `data` may be an array."""
    with _Experiment("rbm") as experiment:

        def file(model: PathLike | Mapping[str, ArrayLike]) -> PathLike:
            if not isinstance(model, Mapping):
                return model
            lists = {key: np.asarray(value).tolist() for key, value in model.items()}
            return experiment.lend("model", "", json.dumps(lists).encode())

        return experiment.find(options, *map(file, models))
