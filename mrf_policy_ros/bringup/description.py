"""Turns a demo's description and the user's arguments into the processes to start."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrf_policy_ros.bringup.params_file import read_params_file
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.nodes.claims import Claim
from mrf_policy_ros.nodes.signals import launcher_environment
from mrf_policy_ros.recordings.settings import RecorderSettings
from mrf_policy_ros.settings import Settings, checked, setting
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.viewer.settings import PageSettings, require_viser

Values = dict[str, Any]


@dataclass(frozen=True)
class CommonArguments(Settings):
    namespace: str = setting("", "namespace of every node and relative name")
    params_file: str = setting("", "a ROS parameter file; arguments override it")
    use_sim_time: bool = setting(False, "the nodes' ROS clocks follow /clock")
    record: bool = setting(False, "write a rosbag of the run into `out`")
    arm_at_start: bool = setting(False, "`autostart`, for a rig in another launch file")
    view: bool = setting(False, "serve a live page of the run, and print its address")


@dataclass(frozen=True)
class NodeSpec:
    """A node of a demo. `wanted` and `derived` see every argument, defaults included.

    With no `settings`, it adds no arguments, and is told only what is derived.
    """

    executable: str
    settings: tuple[type[Settings], ...]
    wanted: Callable[[Values], bool] = lambda _: True
    derived: Callable[[Values], Values] = lambda _: {}  # parameters that the user did not set
    may_finish: bool = False  # the run goes on when this node exits with status 0

    def fields(self) -> dict[str, "dataclasses.Field[Any]"]:
        return {field.name: field for kind in self.settings for field in dataclasses.fields(kind)}


def viewer(
    executable: str, *settings: type[Settings], derived: Callable[[Values], Values] = lambda _: {}
) -> NodeSpec:
    """The node that serves a demo's page, with `view:=true`."""
    return NodeSpec(executable, (PageSettings, *settings), lambda values: values["view"], derived)


def recorder(derived: Callable[[Values], Values]) -> NodeSpec:
    """The node that writes a demo's rosbag, with `record:=true`. `derived` gives its `topics`."""
    return NodeSpec("recorder", (RecorderSettings,), lambda values: values["record"], derived)


@dataclass(frozen=True)
class Demo:
    """Nodes in the order in which they are stopped. Each of their parameters is an argument too.

    Parameters of one name mean the same in every node, so a value set for one reaches the others.
    `check` sees the values that the user set, and raises InputError where they do not fit together.
    It may return the defaults that they imply.
    A demo that can move hardware has the arguments `sim` and `autostart`.
    """

    name: str
    nodes: tuple[NodeSpec, ...]
    check: Callable[[Values], Values | None] = lambda _: None

    def arguments(self) -> dict[str, "dataclasses.Field[Any]"]:
        fields = {name: field for node in self.nodes for name, field in node.fields().items()}
        return fields | {field.name: field for field in dataclasses.fields(CommonArguments)}


@dataclass(frozen=True)
class Process:
    executable: str
    ros_arguments: list[str]
    may_finish: bool


@dataclass(frozen=True)
class Run:
    """With `arms_a_rig`, hardware will move with no call to `enable`."""

    namespace: str
    out: Path
    processes: list[Process]
    arms_a_rig: bool
    environment: dict[str, str]


def resolve(demo: Demo, arguments: Mapping[str, str]) -> Run:
    """Checks everything that the user typed, before any node starts."""
    fields = demo.arguments()
    typed = _checked(arguments, fields, "argument")
    common = CommonArguments.pick(typed)
    namespace = "/" + _ros_name("namespace", common.namespace).strip("/")
    given = _from_file(demo, common.params_file, namespace) | typed
    if common.arm_at_start and "autostart" in fields:
        given["autostart"] = True
    implied = demo.check(given) or {}
    if common.view:
        require_viser()
    for name in given:
        if name.endswith("_topic"):
            _ros_name(name, given[name])
    label = demo.name + namespace.rstrip("/").replace("/", "-")  # one launch may hold several runs
    out = Path(given.get("out") or new_run_path(label)).expanduser().absolute()
    given["out"] = str(out)
    values = {name: field.default for name, field in fields.items()} | implied | given
    nodes = [node for node in demo.nodes if node.wanted(values)]
    processes = [_process(node, node.derived(values), given) for node in nodes]
    is_simulated = bool(values.get("sim"))
    claim = Claim.now(is_simulated, [node.executable for node in nodes])
    arms_a_rig = not is_simulated and given.get("autostart", False)
    return Run(namespace, out, processes, arms_a_rig, launcher_environment() | claim.environment())


def _process(node: NodeSpec, derived: Values, given: Values) -> Process:
    values = derived | given
    for kind in node.settings:
        kind.pick(values)  # a settings class may also check its fields against each other
    words = []
    for name in [*(node.fields() or derived), "use_sim_time"]:
        if values.get(name, ()) != ():
            # JSON is YAML too, and its quotes keep text such as "007" from turning into a number.
            words += ["-p", f"{name}:={json.dumps(values[name], ensure_ascii=False)}"]
    return Process(node.executable, words, node.may_finish)


def _checked(values: Mapping[str, Any], fields: Mapping[str, Any], what: str) -> Values:
    for name in values:
        if name not in fields:
            raise unknown_name(what, name, fields)
    return {name: checked(fields[name], value) for name, value in values.items()}


def _from_file(demo: Demo, params_file: str, namespace: str) -> Values:
    if not params_file:
        return {}
    clock = {"use_sim_time": demo.arguments()["use_sim_time"]}
    fields = {node.executable: node.fields() | clock for node in demo.nodes}
    try:
        blocks = read_params_file(Path(params_file).expanduser(), namespace, fields)
        return _merged({node: _checked(blocks[node], fields[node], "parameter") for node in blocks})
    except InputError as error:
        raise InputError(f"{params_file}: {error}") from error


def _merged(blocks: Mapping[str, Values]) -> Values:
    first: dict[str, tuple[str, Any]] = {}
    for node, block in blocks.items():
        for name, value in block.items():
            other, theirs = first.setdefault(name, (node, value))
            if theirs != value:
                raise InputError(
                    f"{name} is {theirs} for {other} but {value} for {node}; set it once, for all"
                )
    return {name: value for name, (_, value) in first.items()}


def _ros_name(argument: str, typed: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*/)*([A-Za-z_]\w*)?", typed, re.ASCII):
        raise InputError(
            f"{argument} is {typed!r}, but each of its parts must be letters, digits and "
            "underscores, and must not start with a digit"
        )
    return typed
