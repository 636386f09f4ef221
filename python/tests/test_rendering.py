"""Scenes and samplers in every form, and what comes back."""

from pathlib import Path

import numpy as np
import pytest

import reweight

SMALL = {"size": (24, 16), "spp": 16}
BALL = {
    "camera": {"position": [0, 0, 1.5], "look_at": np.zeros(3), "fov": 10},
    "materials": {"grey": {"color": 0.25}},
    "objects": {"ball": {"shape": "sphere", "material": "grey"}},
    "lights": {"sky": {"type": "sky", "radiance": 2.0}},
}
COSINE = {
    "replaces": "all",
    "sample": "r = sqrt(u1); vec(r*cos(2*pi*u2), r*sin(2*pi*u2), sqrt(1 - u1))",
    "pdf": "max(wi.z, 0) / pi",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_render_has_its_statistics_and_writes_nothing() -> None:
    image = reweight.render(BALL, strategy="cosine", **SMALL)
    assert image.mean.shape == image.variance.shape == image.ci95.shape == (16, 24, 3)
    assert np.allclose(image, 0.5) and np.allclose(image.ess, 16) and (image.samples == 16).all()
    assert image.spp == 16 and image._repr_png_().startswith(b"\x89PNG")
    assert np.allclose(reweight.render(BALL, strategy="cosine", set={"grey.color": (1, 0, 0)}, **SMALL), [2, 0, 0])
    assert not list(Path().iterdir())


def test_a_scene_may_be_a_name_a_path_or_text() -> None:
    text = reweight.scenes("box").toml
    Path("-my box.toml").write_text(text)
    named, *others = (reweight.render(scene, seed=2, **SMALL) for scene in ["box", text, Path("-my box.toml")])
    assert all(np.array_equal(named.mean, other.mean) for other in others)
    with pytest.raises(reweight.Error, match="colour"):
        reweight.render({**BALL, "materials": {"grey": {"colour": 1}}})
    with pytest.warns(reweight.Notice, match="no light"):
        reweight.render({**BALL, "lights": None}, **SMALL)


def test_shards_are_written_and_merged() -> None:
    for shard in range(2):
        reweight.render("box", strategy="mis", shard=f"{shard}/2", output=f"{shard}.exr", **SMALL)
    whole = reweight.render("box", strategy="mis", **SMALL)
    assert np.allclose(reweight.merge("0.exr", "1.exr"), whole, rtol=1e-5)


def test_diff_takes_renders_arrays_and_files() -> None:
    image, reference = (reweight.render("box", size=(48, 32), spp=64, seed=seed) for seed in (1, 2))
    reference.save("reference.exr")
    assert reweight.diff(image, reference).passed
    assert reweight.diff(reference.mean, "reference.exr").mse == 0
    biased = reweight.diff(1.2 * image.mean, reference)
    assert not biased.passed and "FAIL" in repr(biased) and biased._repr_png_()


def test_a_comparison_is_saved_afterwards_and_its_text_stays_text() -> None:
    comparison = reweight.compare("box", strategies=["uniform", "mis"], title="<script>", repeat=3, **SMALL)
    uniform, mis = comparison.results
    assert (uniform.strategy, mis["strategy"]) == ("uniform", "mis") and mis.rel_mse < uniform.rel_mse
    assert "<script>" not in comparison._repr_html_() and not list(Path().iterdir())
    comparison.save("sheet.pdf")
    assert Path("sheet.pdf").read_bytes().startswith(b"%PDF")


def test_a_sampler_may_be_a_dict_and_a_wrong_one_fails_its_check() -> None:
    assert np.allclose(
        reweight.render(BALL, strategy={"strategy": "lobe", "directions": COSINE}, **SMALL), 0.5, atol=1e-4
    )
    assert reweight.check(BALL, strategy=COSINE, n=20_000).passed
    wrong = reweight.check(BALL, strategy={**COSINE, "pdf": "if(wi.z > 0, 0.5 / pi, 0)"}, n=20_000)
    assert not wrong.passed and wrong._repr_png_() and not list(Path().iterdir())
