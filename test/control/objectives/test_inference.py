import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control import Task
from mrf_policy_ros.control.objectives.inference import infer_objective
from mrf_policy_ros.control.objectives.objective import JointDemonstration
from mrf_policy_ros.errors import InputError
from support.demonstrator import SCRIPTED, finished, lift, random_demonstration, sway, trace
from support.other_mechanisms import named_task
from support.shown_tasks import shown

SHAPE = np.array([[0, 0], [0.9, 0.1], [1.1, 1.0], [0.2, 1.3], [0.1, 0.3]])


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return {name: named_task(name, tmp_path_factory.mktemp(name)) for name in SCRIPTED}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def inferred(task, *scripts, **options):
    return infer_objective(
        task, [JointDemonstration(f"d{k}", *s) for k, s in enumerate(scripts)], **options
    )


def test_the_kind_is_found(tasks):
    kinds, found = ["pose", "path", "cycle"] * 10, []
    for seed, kind in enumerate(kinds):
        task, script = random_demonstration(tasks, kind, np.random.default_rng(seed))
        found.append(inferred(task, script).kind)
    assert found == kinds


@pytest.mark.parametrize("ending", [None, "lowered", "dropped"])
def test_a_pose_is_moved_to_the_balance(tasks, rng, ending):
    goal = inferred(tasks["furuta"], lift(tasks["furuta"], [0.4, np.pi], rng, 0.1, ending)).goal
    assert goal == pytest.approx([0.4, np.pi], abs=0.02)


def test_a_joint_that_is_held_at_different_places_may_end_anywhere(tasks, rng):
    task = tasks["furuta"]
    goal = inferred(task, *(lift(task, [arm, np.pi], rng) for arm in (-0.8, 0.1, 0.9))).goal
    assert goal == pytest.approx([np.nan, np.pi], abs=0.01, nan_ok=True)


def test_detours_that_are_not_shared_were_not_meant(tasks, rng):
    task = tasks["two_link_arm"]
    ways = ([[0, 0], via, [1.2, 1.2]] for via in ([1.1, 0], [0.6, 0.6], [0, 1.1]))
    assert inferred(task, *(trace(task, way, 3, rng) for way in ways)).kind == "pose"


def test_a_cycle_has_the_amplitude_and_period_of_its_steady_rounds(tasks, rng):
    task = tasks["furuta"]
    cycle = inferred(
        task,
        sway(task, [0, np.pi], [0.5, 0], 1.5, rng),
        sway(task, [0, -np.pi], [0.5, 0], 1.5, rng),
    )
    assert (cycle.duration, *np.ptp(cycle.poses, axis=0)) == pytest.approx((1.5, 1, 0), abs=0.05)


def test_whole_turns_are_a_cycle_too(tasks, rng):
    task, times = tasks["weak_pendulum"], np.arange(0, 7, 0.01)
    cycle = inferred(
        task, finished(task, rng, (2 * np.pi * times - 0.3 * np.sin(2 * np.pi * times))[:, None])
    )
    assert (cycle.kind, cycle.duration) == ("cycle", pytest.approx(1, abs=0.03))
    assert cycle.poses[-1] - cycle.poses[0] == pytest.approx(2 * np.pi)


def test_a_path_is_tight_where_its_demonstrations_agree(tasks, rng):
    task = tasks["two_link_arm"]
    path = inferred(task, *(trace(task, SHAPE, t, rng, [0, 0.6, 0, 0.6, 0]) for t in (3, 4, 6, 5)))
    at = np.linalg.norm(path.poses - SHAPE[:, None], axis=2).argmin(axis=1)
    loose, tight, also_loose = path.spreads[at[1:4]].max(axis=1)
    assert 2 * tight < min(loose, also_loose)


def test_a_path_is_met_only_by_passing_all_of_it_in_order(tasks, rng):
    task = tasks["two_link_arm"]
    path = inferred(task, trace(task, SHAPE, 4, rng))

    def is_met(positions):
        return path.is_met(task, np.arange(len(positions)), positions)[-1]

    assert is_met(path.poses.repeat(2, axis=0))
    assert not is_met(np.linspace(path.poses[0], path.goal, 200))
    assert not is_met(np.vstack([path.poses[::-1], path.goal]))


def test_a_cycle_is_met_only_by_keeping_up_its_amplitude(tasks, rng):
    task, times = tasks["weak_pendulum"], np.arange(0, 12, 0.01)
    cycle = inferred(task, sway(task, [0], [2], 1.7, rng))
    swings = {size: size * np.sin(3.7 * times)[:, None] for size in (0, 1.5, 2, 2.5)}
    assert [s for s in swings if cycle.is_met(task, times, swings[s])[600:].all()] == [2]


def test_the_task_file_overrides_the_guess_and_show_says_it(tasks, rng, tmp_path, capsys):
    told = tasks["two_link_arm"]
    task = shown(tmp_path, told, [trace(told, SHAPE, 4, rng)], objective="pose")
    assert task.goal == pytest.approx(SHAPE[-1], abs=0.03)
    assert main(["show", str(tmp_path / "shown.yaml")]) == 0
    assert "shown by 0.csv: a pose to hold" in capsys.readouterr().out


def test_a_saved_task_keeps_its_objective(tasks, rng, tmp_path):
    task = shown(tmp_path, tasks["two_link_arm"], [trace(tasks["two_link_arm"], SHAPE, 4, rng)])
    assert Task.from_dict(task.as_dict()).as_dict() == task.as_dict()


def test_what_cannot_be_meant_is_refused_by_name(tasks, rng, tmp_path):
    task = tasks["two_link_arm"]
    waving, lifting = sway(task, [0, 0], [0.6, 0.3], 1.5, rng), lift(task, [1, 1], rng)
    for scripts, keys, message in [
        ([lifting, finished(task, rng, np.zeros((300, 2)))], {}, "nothing moves in .* 1.csv"),
        ([lifting, waving], {}, "0.csv shows a pose, 1.csv shows a cycle"),
        ([lifting, lift(task, [-1, -1], rng)], {}, r"shoulder is held at .* in 0.csv, .* in 1.csv"),
        ([trace(task, SHAPE, 4, rng), trace(task, -SHAPE, 4, rng)], {}, "do not follow one path"),
        ([trace(task, 2.2 * SHAPE, 4, rng)], {}, r"takes elbow to 2\.\d+, outside its limits"),
        ([lifting], {"objective": "cycle"}, "nothing repeats in 0.csv"),
        ([lifting], {"goal": {"elbow": 1}}, "not both"),
        ([], {"demonstrations": ["lost.csv"]}, "lost.csv: cannot be read"),
        ([], {}, "'goal' is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            shown(tmp_path, task, scripts, **keys)
