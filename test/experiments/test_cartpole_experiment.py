import json

import numpy as np
import pytest
from PIL import Image

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.experiments.cartpole import CartPoleComparison, report, run_trial
from mrf_policy_ros.experiments.cartpole_methods import METHODS, _cma_es


def test_every_method_runs_and_is_independent_of_the_others(tmp_path):
    options = ["--trials", "1", "--seed", "4", "--jobs", "1", "--out", str(tmp_path)]
    changes = ["--set", "episodes=2", "--set", f"methods={','.join(METHODS)}"]
    assert main(["experiment", "cartpole", *options, *changes]) == 0
    methods = json.loads((tmp_path / "results.json").read_text())["methods"]
    assert list(methods) == list(METHODS)
    assert methods["planner"]["curve"][1] > 0.6
    assert len({method["curve"][0] for method in methods.values()}) == 1
    assert Image.open(tmp_path / "learning_curves.png").width > 1000

    alone = run_trial(CartPoleComparison(methods=("search_plain",), episodes=2), 4)
    together = json.loads((tmp_path / "trials/seed-4.json").read_text())
    assert alone["search_plain"] == together["search_plain"]


def test_the_default_methods_include_the_documented_names():
    thresholds = {f"search_bellman_{threshold}" for threshold in ("0.6", "1", "2")}
    names = {"planner", "search_field", "search_plain", "search_lstd", *thresholds}
    assert names <= set(CartPoleComparison().methods)


def test_the_mean_is_over_episodes_16_to_20_and_differences_are_paired():
    def trial(luck):
        rest = dict.fromkeys(["balanced", "crashed", "chatter"], np.zeros(20))
        plain = luck + np.arange(1, 21) / 100
        return {
            "search_plain": {"reward": plain, **rest},
            "search_field": {"reward": plain + 0.05, **rest},
        }

    settings = CartPoleComparison(methods=("search_field", "search_plain"))
    results = report(settings, [trial(0), trial(0.2)]).results
    plain = results["methods"]["search_plain"]
    assert (plain["mean"], plain["stderr"]) == pytest.approx((0.28, 0.1))
    assert plain["early"]["mean"] == pytest.approx(0.135)
    (gain,) = results["differences"].values()
    assert gain == pytest.approx({"mean": 0.05, "stderr": 0, "trials": 2})


def test_cmaes_solves_a_rotated_ill_conditioned_quadratic_and_repeats_with_its_seed():
    shape = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0] * np.logspace(0, 2, 6)
    strategies = [_cma_es(np.zeros(6), 1.0, 12, np.random.default_rng(0)) for _ in range(2)]
    for strategy in 200 * strategies:
        points = strategy.ask()
        strategy.tell(points, (((np.array(points) - 3) @ shape) ** 2).sum(axis=1))
    assert strategies[0].mean == pytest.approx(3, abs=1e-4)
    assert strategies[0].mean.tolist() == strategies[1].mean.tolist()


def test_cmaes_on_the_plant_is_told_each_candidates_own_reward(monkeypatch):
    told = []
    monkeypatch.setattr(
        "cma.CMAEvolutionStrategy.tell", lambda self, _, costs: told.append([-c for c in costs])
    )
    rewards = run_trial(CartPoleComparison(methods=("cmaes",), episodes=8), 0)["cmaes"]["reward"]
    assert told == [rewards[1:7]]
