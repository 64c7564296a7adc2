import pytest

from mrf_policy_ros.experiments import teacher
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.tasks.grasping.packaged import DATA, demonstration_bags


def test_the_packaged_data_stays_small():
    assert sum(path.stat().st_size for path in DATA.rglob("*")) < 5_000_000


@pytest.mark.parametrize("bag", demonstration_bags(), ids=lambda bag: bag.name)
def test_every_packaged_demonstration_is_usable(bag):
    shown = usable_demonstrations(bag, DemonstrationSettings(), pytest.fail)
    assert not any(map(teacher.TrainingSet().add, shown))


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
