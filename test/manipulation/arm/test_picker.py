import re
from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.driver import Fault, wait
from mrf_policy_ros.manipulation.arm.in_hand import shows_dragging
from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.arm.swing import with_room_to_swing
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from support.arms import PerfectArm, arm_file, cloud_of, hammer, planner_of


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    return planner_of(arm_file(tmp_path_factory.mktemp("arm")))


@pytest.fixture(scope="module")
def seen(panda):
    return panda.look(default_model(), cloud_of(hammer()))


def seen_of_cube(planner, side=0.04):
    cube = block((0.5 - side / 2, -side / 2, 0), (0.5 + side / 2, side / 2, side))
    return planner.look(default_model(), cloud_of(cube), settings=PlanSettings(fallback=True))


def rig(planner, seen):
    driver, steps = PerfectArm(planner.arm), []

    def look():
        yield
        return replace(seen, positions=driver.positions)

    return driver, Picker(planner, driver, MonitorSettings(), look, on_step=steps.append), steps


def test_an_empty_gripper_backs_out_and_takes_another_grasp(panda, seen):
    driver, picker, steps = rig(panda, seen)
    driver.grip_stop = 1.0
    result = driver.run(picker.pick())
    assert result.attempted and not result.lifted and "empty" in result.note
    assert "lifting" not in steps and driver.positions == pytest.approx(panda.arm.home, abs=0.01)

    driver.grip_stop = 0.8
    assert driver.run(picker.pick()).lifted
    first, second = driver.closed_at
    assert np.linalg.norm((first - second)[:3, 3]) > 0.015
    assert np.linalg.norm(driver.opened_at[-1][:2, 3] - panda.arm.place[:2]) < 0.15
    assert driver.positions == pytest.approx(panda.arm.home, abs=0.01)


def test_a_pick_that_was_cut_short_puts_its_object_back_first(panda, seen):
    driver, picker, steps = rig(panda, seen)
    driver.run(picker.pick(), until=lambda: "carrying" in steps)
    end = driver.time + 0.7
    driver.run(wait(driver, 1), until=lambda: driver.time > end)
    steps.clear()
    assert driver.run(picker.pick()).lifted and steps[1] == "going home"
    assert driver.opened_at[0] == pytest.approx(driver.closed_at[0], abs=0.01)


def test_without_a_place_the_arm_stays_up(panda, seen):
    driver, picker, _ = rig(ArmPlanner(replace(panda.arm, place=None)), seen)
    assert driver.run(picker.pick()).lifted
    rise = (panda.arm.hand_pose(driver.positions) - driver.closed_at[0])[2, 3]
    assert rise == pytest.approx(0.16, abs=0.01) and not driver.opened_at


@pytest.mark.parametrize(("height", "rise"), [(0, 0.008), (0.05, 0.03), (0.2, 0.18)])
def test_a_jaw_lets_go_at_place_or_else_on_the_table(panda, height, rise):
    planner = ArmPlanner(replace(panda.arm, place=np.append(panda.arm.place[:2], height)))
    driver, picker, _ = rig(planner, seen_of_cube(planner))
    assert driver.run(picker.pick()).lifted
    assert (driver.opened_at[-1] - driver.closed_at[0])[2, 3] == pytest.approx(rise, abs=0.01)


def test_an_object_that_meets_the_table_early_is_let_go_there(panda):
    driver, picker, steps = rig(panda, seen_of_cube(panda))
    pick = picker.pick()
    driver.run(pick, until=lambda: "setting it down" in steps)
    driver.is_blocked = True
    driver.run(pick, until=lambda: "going home" in steps[steps.index("setting it down") :])
    driver.is_blocked = False
    assert driver.run(pick).lifted
    assert driver.positions == pytest.approx(panda.arm.home, abs=0.01)


def test_a_jaw_that_came_from_the_side_points_down_before_it_goes_home(panda):
    drill = make_item("drill", np.random.default_rng(0)).solid.transformed(rigid((0.5, 0, 0)))
    motion = panda.choose(panda.look(default_model(), cloud_of(drill)), to_place=True).motion
    before, after = panda.arm.hand_pose(motion.placing.back[0])
    assert before[2, 2] > -0.8 and after[2, 2] < -0.99
    assert np.linalg.norm(after[:2, 3] - panda.arm.place[:2]) < 0.15


def test_a_pan_is_carried_with_room_to_swing_down(panda):
    pan = make_item("pan", np.random.default_rng(0)).solid.transformed(rigid((0.45, 0, 0)))
    motion = panda.choose(panda.look(default_model(), cloud_of(pan)), to_place=True).motion
    rises = panda.arm.hand_pose(motion.placing.carry) - panda.arm.hand_pose(motion.approach[-1])
    assert rises[-1, 2, 3] > 0.06  # 0.05 for what cannot swing


def test_no_grasp_is_taken_from_which_the_object_would_swing_into_the_wrist(panda, seen):
    carrying = panda.choose(seen).motion.carrying
    rod = block((-0.01, -0.01, 0.09), (0.5, 0.01, 0.11)).vertices
    held = Part.hull_of("rod", rod)
    from_above = with_room_to_swing(
        replace(carrying, held=held, upright=np.array([0.0, 0, -1])), rod.mean(axis=0)
    )
    assert from_above.held.points[:, 2].max() > 0.55
    from_below = replace(carrying, held=held, upright=np.array([0.0, 0, 1]))
    assert with_room_to_swing(from_below, rod.mean(axis=0)) is None


@pytest.mark.parametrize(("mass", "drags"), [(0.1, False), (2.0, True)])
def test_a_tool_that_turns_in_the_jaw_and_drags_is_put_back(mass, drags):
    planner = planner_of("panda")
    world = ArmTable(planner.arm, ArmSimSettings(object="hammer", objects=1, object_mass=mass))
    world.lay(1)

    def look():
        yield
        seen = planner.look(default_model(), world.view().image)
        middle = seen.plan.points.mean(axis=0)
        by_the_end = sorted(seen.plan.grasps, key=lambda g: -np.linalg.norm(g.position - middle))
        return replace(seen, plan=replace(seen.plan, grasps=tuple(by_the_end)))

    picker = Picker(planner, world.drives, MonitorSettings(), look, glance=world.glance)
    steps = picker.pick()
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
            world.tick()
    is_home = world.drives.positions == pytest.approx(planner.arm.home, abs=0.02)
    world.close()
    assert ("did not leave the table" in end.value.value.note) == drags
    assert picker.outcomes.failed.tolist() == [drags] and len(world.placed) == (not drags)
    assert is_home or not drags


def test_a_cloud_that_does_not_show_the_hand_says_nothing_of_the_lift(panda):
    post = block((0.48, -0.02, 0), (0.52, 0.02, 0.2))
    seen = panda.look(default_model(), cloud_of(post), settings=PlanSettings(fallback=True))
    motion = panda.choose(seen).motion
    old = moved(seen.to_root, np.nan_to_num(cloud_of(post).reshape(-1, 3)))
    assert not shows_dragging(motion.carrying, motion.lift[4], old)


def test_a_jaw_does_not_try_what_is_too_wide_for_it(panda):
    assert "hardly hold" in panda.choose(seen_of_cube(panda, 0.12)).plan.reason


def test_an_arm_that_starts_elsewhere_goes_home_before_it_looks(panda, seen):
    driver, picker, steps = rig(panda, seen)
    driver.positions = panda.arm.home + 0.4
    driver.run(picker.pick(), until=lambda: "looking" in steps)
    assert driver.positions == pytest.approx(panda.arm.home, abs=0.01)


def test_a_gripper_that_does_not_open_is_a_fault(panda, seen):
    driver, picker, _ = rig(panda, seen)
    driver.fingers, driver.grip = panda.arm.gripper.shut, lambda _: None
    with pytest.raises(Fault, match="did not open"):
        driver.run(picker.pick())
    assert not driver.trajectories


def test_a_gripper_that_stays_at_its_preshape_has_lifted_nothing(panda, seen):
    driver, picker, steps = rig(panda, seen)
    pick = picker.pick()
    driver.run(pick, until=lambda: "approaching" in steps)
    driver.fingers, driver.grip = panda.arm.gripper.positions(0.01), lambda _: None
    with pytest.raises(Fault, match="did not close"):
        driver.run(pick)


def test_an_object_that_is_held_at_the_start_is_not_dropped(panda, seen):
    driver, picker, _ = rig(panda, seen)
    driver.fingers, sent = panda.arm.gripper.positions(0.02), []
    driver.grip = sent.append
    with pytest.raises(Fault, match="If it holds something"):
        driver.run(picker.pick())
    assert np.ptp([panda.arm.gripper.shut, *sent]) == 0


@pytest.mark.parametrize("has_gone", [True, False])
def test_the_camera_judges_a_curling_hand_that_shut_all_the_way(has_gone):
    planner = planner_of("iiwa_barrett_wrist")
    camera = planner.arm.cloud_pose("", planner.arm.home)
    full, bare = (cloud_of(*on, camera=camera)[::2, ::2] for on in ([hammer(0.58)], []))
    clouds, driver = iter([full, bare if has_gone else full]), PerfectArm(planner.arm)

    def look():
        yield
        return planner.look(default_model(), next(clouds))

    driver.grip_stop = 1.0
    result = driver.run(Picker(planner, driver, MonitorSettings(), look).pick())
    assert result.attempted and result.lifted == has_gone


@pytest.mark.parametrize(
    ("arm", "kind", "hand"),
    [("iiwa_barrett_wrist", "hammer", "bh_"), ("panda_wrist", "mug", "panda_.*finger")],
)
def test_an_arm_with_a_wrist_camera_clears_its_table(arm, kind, hand):
    planner = planner_of(arm)
    world = ArmTable(planner.arm, ArmSimSettings(object=kind, objects=1))
    world.lay(1)

    def look():
        yield
        return planner.look(default_model(), world.view().image)

    for _ in Picker(planner, world.drives, MonitorSettings(), look).pick():
        world.tick()
    world.close()
    assert len(world.placed) == 1 and not world.objects
    assert {thing for _, thing in world.touches} == {world.placed[0]}
    assert all(re.match(hand, link) for link, _ in world.touches)
