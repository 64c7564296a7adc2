"""No motion is made without a cloud that shows the table and all that is in the way."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import CameraMount
from mrf_policy_ros.manipulation.arm.driver import Fault
from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.robots.robot import Joint, Robot
from mrf_policy_ros.robots.urdf import read_urdf
from mrf_policy_ros.sim.tabletop.camera import capture, look_at
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from mrf_policy_ros.tasks.arms import read_arm
from support.arms import PerfectArm, arm_file, cloud_of, hammer, least_distance, mount, planner_of

FAR = look_at(np.array([1.6, 0.4, 1.3]), np.array([0.3, 0.0, 0.2]))
NEAR = look_at(np.array([1.1, 0.3, 0.9]), np.array([0.3, 0.0, 0.25]))
WALL = block((0.3, -0.02, 0), (0.8, 0.02, 0.75))
JOGGED = np.array([1.0, 0.2, 0, -1.8, 0, 2.0, 0.785])


class Cell:
    def __init__(self, folder, camera=NEAR, settings=None, **keys):
        self.planner = planner_of(arm_file(folder, camera=mount("panda_link0", camera), **keys))
        self.arm, self.camera, self.settings = self.planner.arm, camera, settings
        self.driver, self.steps = PerfectArm(self.arm), []
        self.picker = Picker(
            self.planner, self.driver, MonitorSettings(), self.look, on_step=self.steps.append
        )
        self.show()

    def show(self, *solids):
        self.points = cloud_of(*solids, camera=self.camera)

    def look(self):
        yield
        state = {"positions": self.driver.positions, "fingers": self.driver.fingers}
        return self.planner.look(default_model(), self.points, settings=self.settings, **state)

    def pick(self, until=""):
        self.steps.clear()
        self.driver.trajectories.clear()
        return self.driver.run(self.picker.pick(), until=lambda: until in self.steps)

    def stop(self, step, seconds):
        self.steps.clear()
        steps = self.picker.pick()
        self.driver.run(steps, until=lambda: step in self.steps)
        end = self.driver.time + seconds
        self.driver.run(steps, until=lambda: self.driver.time > end)
        self.picker.halt()
        self.driver.step(1)

    @property
    def rows(self):
        return np.vstack([each.positions[::2] for each in self.driver.trajectories])


@pytest.mark.parametrize(
    "settings",
    [None, PlanSettings(max_range=0.3), PlanSettings(workspace=(0, 0, 1, 0.1, 0.1, 1.1))],
)
def test_the_way_home_goes_round_a_wall_whatever_the_grasp_planner_sees(tmp_path, settings):
    cell = Cell(tmp_path, FAR, settings)
    cell.show(WALL)
    cell.driver.positions = JOGGED
    assert least_distance(cell.arm, np.linspace(JOGGED, cell.arm.home, 30), WALL) < 0
    cell.pick(until="looking")
    assert cell.driver.positions == pytest.approx(cell.arm.home, abs=0.01)
    assert least_distance(cell.arm, cell.rows, WALL) > 0.005


def test_a_box_of_the_arm_file_is_kept_out_of(tmp_path):
    cell = Cell(tmp_path, obstacles=[{"size": [0.5, 0.04, 0.75], "pose": [0.55, 0, 0.375]}])
    cell.driver.positions = JOGGED
    cell.pick(until="looking")
    assert least_distance(cell.arm, cell.rows, WALL) > 0.005


@pytest.mark.parametrize("start", [JOGGED, read_arm("panda").home])
def test_nothing_moves_on_a_cloud_that_shows_no_table(tmp_path, start):
    cell = Cell(tmp_path)
    cell.driver.positions = start
    alone = capture(hammer(), NEAR, np.random.default_rng(0)).image
    for cell.points in np.full((48, 64, 3), np.nan), np.zeros((9, 3)), np.empty((0, 3)), alone:
        assert "the cloud shows no table" in cell.pick().note and not cell.driver.trajectories


@pytest.mark.parametrize(("step", "seconds"), [("approaching", 0.5), ("carrying", 1.5)])
def test_the_old_way_is_checked_against_a_new_cloud(tmp_path, step, seconds):
    cell = Cell(tmp_path)
    cell.show(hammer())
    reach = cell.planner.choose(cell.driver.run(cell.look()), to_place=True).motion.reach
    x, y, z = cell.arm.hand_pose((reach[0] + reach[-1]) / 2)[:3, 3]
    cell.stop(step, seconds)
    cell.points = np.full((9, 3), np.nan)
    assert "no table" in cell.pick().note and not cell.driver.trajectories
    cell.show(hammer(), block((x - 0.03, y - 0.03, 0), (x + 0.03, y + 0.03, z)))
    with pytest.raises(Fault, match="something new is in the way back"):
        cell.pick()
    assert not cell.driver.trajectories
    cell.show(hammer())
    assert cell.pick().lifted


def test_an_arm_that_was_jogged_with_its_object_does_not_drop_it_at_home(tmp_path):
    cell = Cell(tmp_path)
    cell.show(hammer())
    cell.stop("carrying", 0.5)
    cell.driver.positions, cell.driver.is_blocked = JOGGED, True
    with pytest.raises(Fault, match="still holds an object"):
        cell.pick()


def test_an_object_that_hangs_from_a_finger_is_noticed_before_the_reach(tmp_path):
    cell = Cell(tmp_path)
    hooked = block((-0.04, 0.03, 0.11), (0.04, 0.11, 0.2)).transformed(
        cell.arm.hand_pose(cell.arm.home)
    )
    cell.show(hammer(), hooked)
    assert "hangs from the hand" in cell.pick().note and not cell.driver.trajectories


def test_a_joint_outside_the_chain_moves_its_link_and_the_camera(tmp_path):
    (tmp_path / "head.urdf").write_text(
        """<robot name="head"><link name="post"/><link name="head"><collision><geometry>
        <box size="0.1 0.1 0.1"/></geometry></collision></link>
        <joint name="pan" type="prismatic"><parent link="post"/><child link="head"/>
        <origin xyz="0 2 0.5"/><axis xyz="0 -1 0"/><limit lower="0" upper="3"/></joint></robot>"""
    )
    arm, head = read_arm("panda"), read_urdf(tmp_path / "head.urdf")
    stand = Joint("stand", "fixed", arm.robot.root, "post", np.eye(4), np.zeros(3))
    robot = Robot("cell", arm.robot.links + head.links, (*arm.robot.joints, stand, *head.joints))
    pose = np.linalg.inv(rigid((0, 1, 0.5))) @ NEAR
    planner = ArmPlanner(replace(arm, robot=robot, camera=CameraMount("head", pose)))
    assert planner.arm.joints_to_read() == ["pan"]
    with pytest.raises(InputError, match="pan moves the cloud's frame"):
        planner.arm.check_frame("head")
    seen = planner.look(default_model(), cloud_of(camera=NEAR)[::3, ::3], others={"pan": 1.0})
    assert seen.to_root == pytest.approx(NEAR)
    in_the_way = replace(seen.scene, body=planner.body.with_others({"pan": 2.0}))
    assert seen.scene.is_free(arm.home) and not in_the_way.is_free(arm.home)
