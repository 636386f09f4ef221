"""The commands that take a scene or an image."""

import os
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from ._call import Call, Document, Option, PathLike, documented
from ._results import Comparison, Image, Result


def _strategy(call: Call, strategy: Document | None) -> str | None:
    """A name with its options; a sampler's path, text or dict; or a dict of `strategy` and its options."""
    if strategy is None or isinstance(strategy, str) and "\n" not in strategy and not _is_sampler_file(strategy):
        return strategy
    if not isinstance(strategy, Mapping) or not {"strategy", "directions"} & set(strategy):
        strategy = {"directions": strategy}
    options = dict(strategy)
    base, name = options.pop("strategy", "mis"), options.pop("name", "sampler")
    if isinstance(sampler := options.get("directions"), Mapping) and "sampler" not in sampler:
        options["directions"] = {"sampler": sampler}
    if sampler is not None:
        options["directions"] = os.fspath(call.document(name, options["directions"]))
    return ":".join([base, *(f"{key}={value}" for key, value in options.items())])


def _is_sampler_file(text: str) -> bool:
    return text.endswith(".toml") and "=" not in text


def _scenes(call: Call, scenes: Sequence[Document | None]) -> list[PathLike]:
    return [call.document("scene", scene) for scene in scenes if scene is not None]


@documented("render")
def render(scene: Document | None = None, *, strategy: Document | None = None, **options: Option) -> Image:
    """Renders an image with the statistics of every pixel. No file is written without `output`."""
    with Call("render") as call:
        return call.run(Image, _scenes(call, [scene]), {"strategy": _strategy(call, strategy), **options})


@documented("merge")
def merge(*files: PathLike, **options: Option) -> Image:
    """Pools shards, or independent renders of one scene."""
    with Call("merge") as call:
        return call.run(Image, files, options)


@documented("compare")
def compare(
    scene: Document | None = None,
    *more: Document,
    strategies: str | Sequence[Document] = (),
    reference: PathLike | ArrayLike | None = None,
    image: Mapping[str, PathLike | ArrayLike] | None = None,
    **options: Option,
) -> Comparison:
    """Renders scenes under several strategies. `image` adds a column for each label."""
    with Call("compare") as call:
        own = {
            "strategies": strategies if isinstance(strategies, str) else [_strategy(call, one) for one in strategies],
            "reference": None if reference is None else call.image("reference", reference),
            "image": {label: call.image("image", pixels) for label, pixels in (image or {}).items()},
        }
        return call.run(Comparison, _scenes(call, [scene, *more]), {**own, **options})


@documented("check")
def check(scene: Document | None = None, *, strategy: Document | None = None, **options: Option) -> Result:
    """Tests every sampler against its pdf. `passed` is the verdict, and a failure has a figure."""
    with Call("check") as call:
        return call.run(Result, _scenes(call, [scene]), {"strategy": _strategy(call, strategy), **options})


@documented("diff")
def diff(image: PathLike | ArrayLike, reference: PathLike | ArrayLike, **options: Option) -> Result:
    """Measures an image against a reference: files, renders or arrays of linear light. `passed` is the verdict."""
    with Call("diff") as call:
        return call.run(Result, [call.image("image", image), call.image("reference", reference)], options)


def scenes(name: str | None = None) -> Result:
    """Lists the built-in scenes, or gives one's text as `toml`."""
    with Call("scenes") as call:
        return call.run(Result, [name] if name else [], {})
