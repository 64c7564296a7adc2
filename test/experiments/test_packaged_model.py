from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.experiments import packaged_model
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.perception.backbone import load_backbone
from support.captures import captures


def test_a_small_run_teaches_both_rewards(public_data, tmp_path, monkeypatch):
    pytest.importorskip("transformers", reason="the extra 'vision' is not installed")
    mug = captures(public_data)["rs_red_mug"]
    for name, value in {"TABLES": 4, "SINGLES": 2, "PICTURES": 1, "_UNSEEN": 2}.items():
        monkeypatch.setattr(packaged_model, name, value)
    monkeypatch.setattr(packaged_model, "_SCHEDULE", replace(packaged_model._SCHEDULE, rounds=1))
    model = packaged_model.taught_model([mug], load_backbone(""), np.random.default_rng(0))
    cloud = mug.cloud
    plan = load_policy(model.to_bytes()).plan(cloud.points, colors=cloud.colors)
    assert plan.advice is None and mug.is_on_handle(plan.points[plan.scores.argmax()])
