"""Every name that a release's manual shows is still there. public_names.txt lists them."""

import dataclasses
import importlib
import inspect
from pathlib import Path

import pytest

from mrf_policy_ros.bringup import cartpole, grasp, mechanism, pick
from mrf_policy_ros.bringup.description import NodeSpec
from mrf_policy_ros.cli.main import COMMANDS, _parser
from mrf_policy_ros.control.controller import Controller
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.nodes.control.parameters import WatchdogParameters
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.gym.policy import GymPolicy
from mrf_policy_ros.tasks.gym.settings import LearnSettings

PINNED = Path(__file__).with_name("public_names.txt").read_text().splitlines()
DEMOS = (cartpole.DEMO, mechanism.DEMO, grasp.DEMO, pick.DEMO)
MODULES = [
    "control",
    "errors",
    "fields",
    "loading",
    "policies",
    "policies.search",
    "tasks.grasping",
    "tasks.gym",
]
SAVED = ["describe", "save"]
# The members that the manual describes. Constructors and dataclass fields count too.
MEMBERS = {
    "Task": ["load"],
    "PairwiseField": ["energy", "potts", "weighted"],
    "BayesianNetwork": ["factors", "independent", "query", "to_field"],
    "TabularMDP": ["evaluate", "from_experience", "plan", "rewards", "rollout"],
    "Apprentice": ["fit", "plan", "sample", *SAVED],
    "PolicySearch": ["run", "start", "update"],
}
RETURNED = {
    MechanismPolicy: ["controller", "homing", "parameters", "simulate", *SAVED],
    Controller: ["step"],
    CartPolePolicy: ["act", *SAVED],
    GymPolicy: ["act", *SAVED],
    GraspModel: ["plan", *SAVED],
}
# Nodes that can share a namespace, with the parameters that keep them from starting work.
IDLE_NODES = {
    "cartpole_and_grasp": {
        "policy_learner": {"out": "cartpole"},
        "policy_controller": {"autostart": False},
        "cartpole_sim": {"speed": 0},
        "demonstration_player": {"listeners": ["nobody"]},
        "apprentice": {"out": "grasp"},
        "grasp_planner": {},
        "hand_sim": {"out": "grasp"},
    },
    "mechanism_and_pick": {
        "mechanism_sim": {"speed": 0},
        "arm_executor": {"out": "pick"},
        "arm_sim": {"out": "pick"},
    },
}


def call(name, function):
    """Its name and its arguments, with `=` after those that are optional."""
    words = [
        "*" * (each.kind >= each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"python {name}({', '.join(words)})"


def python_names():
    for module in MODULES:
        imported = importlib.import_module(f"mrf_policy_ros.{module}")
        for name in imported.__all__:
            found, path = getattr(imported, name), f"{module}.{name}"
            yield f"python {path}" if module == "errors" else call(path, found)
            yield from (call(f"{path}.{m}", getattr(found, m)) for m in MEMBERS.get(name, ()))
    for kind, members in RETURNED.items():
        yield from (call(f"{kind.__name__}.{m}", getattr(kind, m)) for m in members)
    for kind in (GraspPlan, Grasp, LearnSettings):
        yield from (f"python {kind.__name__}.{field.name}" for field in dataclasses.fields(kind))


def command_names():
    for command in COMMANDS:
        parser = _parser([command])._subparsers._group_actions[0].choices[command]
        flags = [flag for action in parser._actions for flag in action.option_strings]
        yield from (f"command {command} {flag}" for flag in flags if flag != "-h")


def launch_names():
    for demo in DEMOS:
        yield from (f"launch {demo.name} {name}" for name in demo.arguments())


def parameter_names():
    alone = NodeSpec("watchdog", (WatchdogParameters,))
    for node in (alone, *(node for demo in DEMOS for node in demo.nodes)):
        yield from (f"parameter {node.executable} {name}" for name in node.fields())


def graph_names(ros, idle):
    """Starts these nodes, and returns a function that lists their topics and services."""
    for name, parameters in idle.items():
        ros.start(name, **parameters)
    ros.wait_for(lambda: set(idle) <= set(ros.node.get_node_names()))
    roles = {
        "publishes": ros.node.get_publisher_names_and_types_by_node,
        "subscribes": ros.node.get_subscriber_names_and_types_by_node,
        "serves": ros.node.get_service_names_and_types_by_node,
    }
    return lambda: {
        f"node {node} {role} {name} {kind}"
        for node in idle
        for role, listing in roles.items()
        for name, (kind,) in listing(node, "/")
        if not kind.startswith(("rcl_interfaces", "type_description_interfaces"))
    }


def pinned(kind):
    return {line for line in PINNED if line.startswith(f"{kind} ")}


def arguments(line):
    name, _, listed = line.removesuffix(")").partition("(")
    return name, listed.split(", ") if listed else []


def test_a_released_call_still_works():
    calls = dict(map(arguments, python_names()))
    for line in pinned("python"):
        name, old = arguments(line)
        new = calls[name]
        if "(" in line:
            in_order = [word for word in old if not word.startswith("*")]
            assert new[: len(in_order)] == in_order, line
            assert {*old} <= {*new}, line
            assert all(word.endswith("=") for word in {*new} - {*old}), line


@pytest.mark.parametrize("names", [command_names, launch_names, parameter_names])
def test_the_released_names_are_there(names):
    assert pinned(names.__name__.removesuffix("_names")) <= set(names())


@pytest.mark.parametrize("idle", IDLE_NODES.values(), ids=IDLE_NODES)
def test_the_running_nodes_have_the_released_topics_and_services(ros, idle):
    names = graph_names(ros, idle)
    wanted = {line for node in idle for line in pinned(f"node {node}")}
    ros.wait_for(lambda: wanted <= names())
