import numpy as np

from mrf_policy_ros.experiments import teacher
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.tasks.grasping.packaged import DATA, default_model, demonstration_bags
from support.grasp_clouds import UNFILTERED, pictured


def test_the_packaged_data_stays_under_two_megabytes():
    assert sum(path.stat().st_size for path in DATA.rglob("*")) < 2_000_000


def test_the_default_model_is_what_the_packaged_bags_teach():
    """Rounding differs between processors and numpy versions, and changes the variants drawn."""
    taught, packaged = teacher.teach_on_bags(demonstration_bags()), default_model()
    assert taught.demonstration_count == packaged.demonstration_count
    assert abs(taught.policy.threshold - packaged.policy.threshold) < 0.02
    assert taught.policy.edge_weight == packaged.policy.edge_weight
    layers = [model.policy.network.weights[0].ravel() for model in (taught, packaged)]
    assert np.corrcoef(layers)[0, 1] > 0.5
    answers = []
    for kind in ("mug", "kettle", "drill", "bottle"):
        scene = read_scene(pictured(kind)[1].points, None, UNFILTERED)
        surface = Surface(scene.objects[0], scene.sensor)
        answers.append([m.policy.probabilities(surface)[0].ravel() for m in (taught, packaged)])
    assert np.corrcoef(np.hstack(answers))[0, 1] > 0.97


def test_the_teacher_records_bags_whose_grasps_are_all_usable(tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "_BAGS", {"few": {"teacup": 1, "glass_lid": 1, "utensil": 1}})
    teacher.record_bags(tmp_path)
    training_set, warnings = teacher.TrainingSet(), []
    (bag,) = demonstration_bags(tmp_path)
    assert not any(
        map(training_set.add, usable_demonstrations(bag, DemonstrationSettings(), warnings.append))
    )
    assert len(training_set) >= 3
    assert not warnings
