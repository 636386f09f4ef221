"""The experiments, on arrays and on Python's functions."""

import json
import math
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import reweight
from reweight import estimate

Array = NDArray[np.float64]


def command(*arguments: object) -> dict[str, object]:
    script = Path(sys.executable).with_name("reweight")
    return json.loads(subprocess.run([script, *map(str, arguments), "--json"], capture_output=True, check=True).stdout)


def test_every_experiment_of_the_command_is_a_function() -> None:
    listed = reweight._native.help(["estimate"]).split("Experiments:\n")[1].split("\n\n")[0]
    names = {line.split()[0].replace("-", "_") for line in listed.splitlines() if line[2] != " "}
    assert names - {"help"} == set(estimate.__all__)


def test_options_and_results_are_the_commands() -> None:
    findings = estimate.tail(threshold=4, n=1e4, seed=3, threads=1)
    assert findings.json == command("estimate", "tail", "--threshold", 4, "-n", 10000, "--seed", 3)
    assert findings["is"].estimate == pytest.approx(3.167e-5, rel=0.1)
    assert "crude" in repr(findings) and findings._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(TypeError, match="threshold"):
        estimate.tail(treshold=4)
    with pytest.raises(reweight.Error, match="threshold"):
        estimate.tail(threshold="high")


def test_a_sweep_gives_arrays() -> None:
    swept = estimate.tail(sweep={"threshold": np.array([-1.0, 0.0])}, n=1000)["crude"]
    assert swept.sweep.threshold.tolist() == [-1, 0] and swept.ci95.shape == (2, 2)
    assert swept.truth == pytest.approx([0.841345, 0.5], rel=1e-5)


def test_weights_in_any_form_give_one_answer(tmp_path: Path) -> None:
    x = np.random.default_rng(0).normal(size=4000)
    log_weight, expected = x - 0.5, np.average(x, weights=np.exp(x))
    np.savetxt(tmp_path / "w.csv", np.c_[log_weight, x], delimiter=",", header="log_weight,f")
    for findings in [
        estimate.weights(log_weight, f=x),
        estimate.weights(log_weight[::-1].astype(">f8"), f=list(x[::-1])),
        estimate.weights(log_weight.reshape(4, -1), f=x.reshape(4, -1)),
        estimate.weights({"weight": np.exp(log_weight), "theta": x}, f_column="theta"),
        estimate.weights({"log_weight": log_weight, "θ's": x, "run": np.arange(4000, dtype="i2")}, f_column="θ's"),
        estimate.weights(tmp_path / "w.csv"),
    ]:
        assert findings["snis"].estimate == pytest.approx(expected, rel=1e-12)
    smoothed = estimate.weights(log_weight, f=x, smoothed=True)
    assert smoothed.smoothed.normalized_weight @ x == pytest.approx(smoothed["psis"].estimate)
    for bad in [[0.0, math.nan], np.ma.array([0.0, 1.0], mask=[False, True]), []]:
        with pytest.raises(reweight.Error, match="<log_weight>"):
            estimate.weights(bad)
    with pytest.raises(ValueError, match="same shape"):
        estimate.weights(log_weight, f=x[1:])


def test_loo_matches_a_normal_mean_left_out_by_hand() -> None:
    rng = np.random.default_rng(1)
    y = rng.normal(size=30)
    means = rng.normal(y.mean(), 30**-0.5, size=(4, 1000, 1))
    log_lik = -0.5 * ((y - means) ** 2 + math.log(2 * math.pi))
    spread = 1 + 1 / 29
    exact = -0.5 * ((y - (y.sum() - y) / 29) ** 2 / spread + math.log(2 * math.pi * spread))
    findings = estimate.loo(np.asfortranarray(log_lik), pointwise=True)
    assert findings["elpd_loo"].estimate == pytest.approx(exact.sum(), abs=0.1)
    assert findings.pointwise.elpd_loo == pytest.approx(exact, abs=0.03)


def test_a_log_may_be_columns_with_text_labels() -> None:
    log = {
        "episode": list("aabb"),
        "reward": [1, 0, 2, 2],
        "behavior_prob": [0.5] * 4,
        "target_prob": [1, 0.5, 0.5, 0.5],
    }
    assert estimate.off_policy(log, gamma=1)["is"].estimate == pytest.approx((2 * 1 + 1 * 4) / 2)


def test_an_rbm_may_be_a_dict() -> None:
    model = {"weights": np.zeros((3, 2)), "visible_bias": np.zeros(3), "hidden_bias": np.zeros(2)}
    findings = estimate.rbm(model, data=np.eye(3), n=100, rungs=10)
    assert findings["exact"].estimate == pytest.approx(5 * math.log(2))


def test_a_needle_is_found_in_a_function_too() -> None:
    def log_target(x: Array) -> Array:
        needle = -2 * math.log(0.01) - ((x - [6, -7]) ** 2).sum(axis=1) / 2e-4
        return np.logaddexp(-(x**2).sum(axis=1) / 2, needle)

    found = estimate.anneal(log_target, dim=2, method="bridge").best
    assert abs(found.estimate - math.log(4 * math.pi)) < 4 * found.std_error < 0.01


def test_a_density_is_called_in_batches_on_the_callers_thread() -> None:
    sizes, threads = [], set()

    def log_target(x: Array) -> Array:
        sizes.append(len(x))
        threads.add(threading.current_thread())
        return -0.5 * (x**2).sum(axis=1)

    best = estimate.anneal(log_target=log_target, dim=3, evaluations=50_000).best
    assert best.estimate == pytest.approx(1.5 * math.log(2 * math.pi), abs=0.03)
    assert threads == {threading.current_thread()} and np.mean(sizes) > 100


def test_a_callable_gets_the_named_variables() -> None:
    inputs = {"strength": "normal(10, 1)", "load": "normal(4, 1)"}
    best = estimate.rare(lambda x: x[:, 0] - x[:, 1], inputs=inputs, evaluations=20_000).best
    assert best.estimate == pytest.approx(math.erfc(3) / 2, rel=0.1)
    with pytest.raises(reweight.Error, match="give dim"):
        estimate.rare(lambda x: x[:, 0])
    with pytest.raises(ValueError, match="a value a row"):
        estimate.rare(lambda x: x, dim=2)


def test_an_exception_comes_back_as_it_was_raised() -> None:
    mine = LookupError("mine")

    def failing(x: Array) -> Array:
        raise mine

    with pytest.raises(LookupError) as caught:
        estimate.anneal(failing, dim=2)
    assert caught.value is mine and caught.traceback[-1].name == "failing"


@pytest.mark.parametrize(
    "endless",
    [
        lambda: reweight.render("box", size=(32, 32), time="1h"),
        lambda: reweight.compare("box", size=(32, 32), spp=10**9),
        lambda: estimate.tail(n=10**11),
        lambda: estimate.rare("4 - x", evaluations=10**11, method="crude"),
        lambda: estimate.rare(lambda x: time.sleep(3600), dim=1),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="it signals a thread")
def test_another_thread_can_interrupt_and_the_work_ends(endless: Callable[[], object]) -> None:
    """The timer can only fire if the GIL is free."""
    # A shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            endless()
    finally:
        timer.cancel()
    for _ in range(300):
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.002:
            return
    pytest.fail("it is still at work")
