import json
from pathlib import Path

import pytest
import yaml

from mrf_policy_ros.bringup.cartpole import DEMO
from mrf_policy_ros.bringup.description import resolve
from mrf_policy_ros.cli.main import main
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.control.parameters import LearnerParameters

CONFIG = Path(__file__).parents[2] / "config/cartpole.yaml"
RIG = {"sim": "false", "max_force": "9", "track_half_length": "0.4"}
BLOCK = "/**/policy_controller:\n  ros__parameters:\n"


def parameters(**arguments):
    found = {}
    for process in resolve(DEMO, arguments).processes:
        pairs = (word.split(":=", 1) for word in process.ros_arguments[1::2])
        found[process.executable] = {name: json.loads(value) for name, value in pairs}
    return found


def with_file(tmp_path, content, **arguments):
    (tmp_path / "p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return parameters(params_file=str(tmp_path / "p.yaml"), **arguments)


def test_a_real_rig_gets_no_simulator_and_the_learner_none_of_its_parameters():
    assert list(parameters(**RIG)) == ["policy_controller", "watchdog", "policy_learner"]
    assert list(parameters(cart_mass="2")["policy_learner"]) == ["out"]


@pytest.mark.parametrize("own", [{"watchdog": "false"}, {"command_topic": "/a/watchdog/commands"}])
def test_a_rig_with_a_watchdog_of_its_own_gets_no_other(own):
    assert "watchdog" not in parameters(**RIG | own)


def test_a_copy_of_the_config_file_gives_a_rig_no_track():
    with pytest.raises(InputError, match="needs track_half_length"):
        parameters(sim="false", max_force="9", params_file=str(CONFIG))


def test_a_value_set_for_one_node_reaches_the_others_and_an_argument_wins(tmp_path):
    text = BLOCK + "    track_half_length: 0.5\n    max_speed: 1\n    cart_joint: 007\n"
    found = with_file(tmp_path, text, max_speed="2", namespace="robot/a")
    assert found["policy_controller"] == {
        "max_speed": 2,
        "track_half_length": 0.5,
        "cart_joint": "007",
    }
    assert found["cartpole_sim"]["track_half_length"] == 0.5
    assert found["policy_learner"]["cart_joint"] == "007"


def test_editing_one_copy_of_a_shared_parameter_in_two_blocks_is_refused(tmp_path):
    text = (
        BLOCK
        + "    control_period: 0.05\n/**/cartpole_sim:\n  ros__parameters:\n    control_period: 0.1"
    )
    with pytest.raises(
        InputError, match=r"control_period is 0.05 for policy_controller but 0.1 for"
    ):
        with_file(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = (BLOCK + "    max_speed: 5e-01  # m/s\n").replace("\n", "\r\n")
    assert with_file(tmp_path, text.encode(encoding))["policy_controller"] == {"max_speed": 0.5}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BLOCK.replace("controller", "controler") + "    max_speed: 1", "matches no node"),
        (BLOCK.replace("/**/", "") + "    max_speed: 1", "matches no node in /robot"),
        (BLOCK + "    max_sped: 1", "Did you mean 'max_speed'"),
        (BLOCK + "    max_speed: -1", "max_speed is '-1', but must be"),
        (BLOCK + "    max_speed: 1\n    max_speed: 2", "line 4 sets 'max_speed' a second time"),
        (BLOCK + "\tmax_speed: 1", "not valid YAML"),
        ("max_speed: 1", "not inside"),
    ],
)
def test_what_ros_would_ignore_is_an_error(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        with_file(tmp_path, text, namespace="robot")


@pytest.mark.parametrize(
    ("word", "words"),
    [
        ("epsiodes:=3", "Did you mean 'episodes'"),
        ("episodes=3", "not of the form name:=value"),
        ("learner:=best", "one of planner, search"),
        ("sim:=false", "needs max_force"),
        ("namespace:=my-robot", "letters, digits and underscores"),
        ("command_topic:=two words", "command_topic is 'two words'"),
        ("params_file:=nowhere.yaml", "nowhere.yaml: cannot be read"),
    ],
)
def test_a_mistyped_argument_exits_2_before_any_node_starts(capsys, word, words):
    assert main(["demo", "cartpole", word]) == 2
    assert words in capsys.readouterr().err


def test_the_config_file_is_a_copy_of_the_defaults():
    blocks = [block["ros__parameters"] for block in yaml.safe_load(CONFIG.read_text()).values()]
    written = {name: value for block in blocks for name, value in block.items()}
    of_one_run = {"sim", "max_force", "autostart", "episodes", "speed", "gui", "record", "topics"}
    of_one_run |= {"track_half_length", "reset", "arm_at_start", "demonstration"}
    of_one_run |= {"view", "view_port", "view_host"}
    of_one_run |= {"namespace", "params_file", "use_sim_time", "learner", "dynamics"}
    of_one_run |= {*LearnerParameters.names()}
    defaults = {name: f.default for name, f in DEMO.arguments().items() if name not in of_one_run}
    assert written == json.loads(json.dumps(defaults))
    assert parameters(params_file=str(CONFIG))["policy_controller"]["state_timeout"] == 0.25
