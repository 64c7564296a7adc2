import json

import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.tasks.gridworld import Gridworld, grid_transitions


def test_a_move_succeeds_seven_times_in_ten_and_a_wall_stops_it():
    up = grid_transitions(4)[0].toarray()
    assert up[5, [1, 6, 9, 4]] == pytest.approx([0.7, 0.1, 0.1, 0.1])
    assert up[0, [0, 1, 4]] == pytest.approx([0.8, 0.1, 0.1])


def test_scores_run_from_random_to_optimal():
    world = Gridworld.random(np.random.default_rng(0))
    assert world.score(world.optimal_actions) == 1
    assert world.score(np.full((30, 256, 4), 0.25)) == 0


def test_a_small_run_compares_every_method_at_every_noise(tmp_path):
    words = ["--trials", "2", "--jobs", "1", "--set", "size=8", "--set", "horizon=12"]
    assert main(["experiment", "gridworld", *words, "--out", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert {"al_mrf", "al_mrf_map", "maxent", "maxent_blurred"} <= set(results["methods"])
    assert results["methods"] == results["by_noise"]["0.5"]
    assert results["by_noise"]["0"]["maxent"]["mean"] > 0.95
    assert {path.name for path in tmp_path.glob("*.png")} == {"noise.png", "policies.png"}
