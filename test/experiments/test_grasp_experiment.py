import json

from mrf_policy_ros.experiments.grasp import EXPERIMENT, GraspExperimentSettings
from mrf_policy_ros.experiments.runner import RunSettings, run_experiment


def test_a_small_run_compares_every_method_and_draws_both_figures(tmp_path):
    settings = GraspExperimentSettings(taught="mug", demonstrations=2, objects=4)
    run_experiment(EXPERIMENT, settings, RunSettings(trials=1, jobs=1), tmp_path)
    methods = json.loads((tmp_path / "results.json").read_text())["methods"]
    assert {"regression", "amn", "maxent", "al_mrf", "default", "amn_pca"} <= set(methods)
    assert methods["default"]["mean"] >= 0.75 > methods["regression"]["mean"]
    assert {path.name for path in tmp_path.glob("*.png")} == {"success.png", "q_values.png"}
