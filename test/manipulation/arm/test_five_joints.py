from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.shapes import block
from mrf_policy_ros.tasks.arms import SERVOS
from support.arms import cloud_of, planner_of

FALLBACK = PlanSettings(fallback=True)


def cube_at(x, side=0.022):
    planner = planner_of("hobby")
    cube = block((x - side / 2, -side / 2, 0), (x + side / 2, side / 2, side))
    points = cloud_of(cube, camera=planner.arm.cloud_pose("", planner.arm.home))
    return planner, planner.look(default_model(), points, settings=FALLBACK)


def test_a_small_cube_is_taken_beside_the_fixed_finger():
    planner, seen = cube_at(0.22)
    hand, motion = planner.arm.hand, planner.choose(seen).motion
    poses = planner.arm.hand_pose(np.array([motion.approach[-1], motion.lift[-1]]))
    middle = np.linalg.solve(poses[0], [0.22, 0, 0.011, 1])
    gap = hand.knuckle_reach - hand.finger_radius - hand.fixed_finger * middle[1] - 0.011
    assert 0.002 < gap < 0.009 and abs(middle[0]) < 0.003
    assert 0.05 < (poses[1] - poses[0])[2, 3] < 0.1


def test_the_reason_tells_distance_from_orientation():
    planner, seen = cube_at(0.48)
    assert "out of its reach, the nearest 0.4" in planner.choose(seen).plan.reason
    planner, seen = cube_at(0.22)
    to_cloud = np.linalg.inv(seen.to_root)
    sideways = np.column_stack([(0, 0, 1), (1, 0, 0), (0, 1, 0)])
    pose = Pose.from_axes(to_cloud[:3] @ (0.22, 0, 0.15, 1), to_cloud[:3, :3] @ sideways)
    grasp = replace(seen.plan.grasps[0], position=pose.position, orientation=pose.orientation)
    assert "for it has only 5" in planner.choose(seen, grasps=[grasp]).plan.reason


def test_the_hobby_arm_picks_although_its_servos_sag():
    planner = planner_of("hobby")
    world = ArmTable(planner.arm, ArmSimSettings(object="can", objects=1, **SERVOS["hobby"]))
    world.lay(2)
    assert np.abs(world.drives.positions - planner.arm.home).max() > 0.015
    assert np.ptp(world.vertices(world.objects[0]), axis=0)[0] == pytest.approx(0.03, abs=0.005)

    def look():
        yield
        state = {"positions": world.drives.positions, "fingers": world.drives.fingers}
        return planner.look(default_model(), world.view().image, settings=FALLBACK, **state)

    for _ in Picker(planner, world.drives, MonitorSettings(), look).pick():
        world.tick()
    world.close()
    assert len(world.placed) == 1 and {thing for _, thing in world.touches} == {world.placed[0]}
