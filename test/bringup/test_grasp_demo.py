import csv
from pathlib import Path

import pytest
import yaml
from PIL import Image

from mrf_policy_ros.bringup.description import CommonArguments, resolve
from mrf_policy_ros.bringup.grasp import DEMO
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.attempt_log import attempt_files
from mrf_policy_ros.manipulation.attempts import Attempt
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.settings import checked
from support.grasp_bags import write_demonstrations

CONFIG = Path(__file__).parents[2] / "config/grasp.yaml"
OF_ONE_RUN = {"bag", "model", "sim", "cloud_topic", "object", "episodes", "speed", "seed", "out"}
SET_BY_THE_DEMO = {"listeners", "own_camera", "awaits_teacher", "must_learn", "topics"}


def started(**arguments):
    processes = resolve(DEMO, arguments).processes
    return {process.executable: process.ros_arguments for process in processes}


def test_the_parameter_file_holds_every_default():
    fields = DEMO.arguments()
    blocks = [block["ros__parameters"] for block in yaml.safe_load(CONFIG.read_text()).values()]
    written = {name: checked(fields[name], block[name]) for block in blocks for name in block}
    left_out = {*OF_ONE_RUN, "gui", "view_host", "view_port", *SET_BY_THE_DEMO}
    left_out |= set(CommonArguments.names())
    assert written == {name: fields[name].default for name in fields.keys() - left_out}
    assert started(params_file=CONFIG, namespace="left").keys() == started().keys()


def test_arguments_choose_the_nodes():
    assert set(started()) == {"hand_sim", "demonstration_player", "apprentice", "grasp_planner"}
    assert set(started(sim="false", model=__file__)) == {"grasp_planner"}
    assert set(started(sim="false", bag="none")) == {"apprentice", "grasp_planner"}


def test_a_real_camera_starts_with_the_packaged_model_and_may_be_taught():
    nodes = started(sim="false", depth_topic="d/raw", record="true")
    assert set(nodes) == {"apprentice", "grasp_planner", "recorder"}
    assert 'model:="packaged"' in nodes["grasp_planner"]
    assert any(word.startswith('topics:=["d/raw", "d/camera_info"') for word in nodes["recorder"])
    assert started(sim="false", bag="none")["grasp_planner"] == ["-p", "sim:=false"]
    assert set(started(model="packaged")) == {"hand_sim", "grasp_planner"}


def test_a_users_workspace_does_not_reach_the_packaged_demonstrations():
    assert "own_camera:=false" in started(workspace="0,0,0,1,1,1")["apprentice"]
    assert "own_camera:=true" in started(sim="false", scale="0.001", bag=__file__)["apprentice"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"bag": f"{__file__}, gone"}, "gone does not exist"),
        ({"bag": __file__, "model": __file__}, "give one of them"),
        ({"scale": "0.001"}, "would misread the simulated camera"),
        ({"depth_topic": "depth"}, "add sim:=false"),
        ({"sim": "false", "camera_info_topic": "info"}, "give depth_topic too"),
    ],
)
def test_arguments_that_do_not_fit_are_refused_before_any_node_starts(arguments, cause):
    with pytest.raises(InputError, match=cause):
        started(**arguments)


def test_the_demo_learns_from_a_bag_lifts_a_jug_and_records_it(ros, tmp_path):
    bag, out = write_demonstrations(tmp_path / "jug"), tmp_path / "out"
    options = {"object": "jug", "episodes": 2, "speed": 0, "record": True, "namespace": "left"}
    demo = ros.demo("grasp", bag=bag, out=out, **options)
    assert demo.wait() == 0, demo.output
    assert load_policy(out / "model.npz").demonstration_count == 3
    with (out / "attempts.csv").open() as table:
        lifted = [row["lifted"] == "1" for row in csv.DictReader(table)]
    assert len(lifted) == 2
    assert any(lifted)
    assert max(len(Attempt.load(file).plan.grasps) for file in attempt_files(out)) > 1
    assert Image.open(out / "grasp.gif").n_frames > 10
    assert Image.open(out / "grasp.png").width > 300
    with Bag(out / "bag_1") as recording:
        assert [each.content.data for each in recording.messages(["/left/grasp/lifted"])] == lifted
    assert (
        len(list(usable_demonstrations(out / "bag_1", DemonstrationSettings(), pytest.fail))) == 3
    )


def test_the_demo_exits_2_when_its_bag_teaches_nothing(ros, tmp_path):
    bag = write_demonstrations(tmp_path / "jug", stray=[1, 2, 3])
    demo = ros.demo("grasp", bag=bag, out=tmp_path / "out")
    assert demo.wait() == 2
    assert "too far from any object's surface" in demo.output
    assert "Traceback" not in demo.output
