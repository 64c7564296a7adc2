"""Starts a user's files from a URDF. Each kind's module has `add_arguments` and `write`."""

import argparse
import json
import os
from pathlib import Path

from mrf_policy_ros.cli import init_arm, init_task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.description import names_topic
from mrf_policy_ros.robots.urdf import read_urdf

_KINDS = {"task": init_task, "arm": init_arm}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True, dest="kind")
    for name, module in _KINDS.items():
        kind = kinds.add_parser(name, help=module.__doc__, description=module.__doc__)
        add = kind.add_argument
        add("urdf", metavar="URDF", help="a URDF or xacro file, package://... or robot_description")
        add("xacro_args", nargs="*", metavar="NAME:=VALUE", help="a xacro file's arguments")
        add("--out", default=f"{name}.yaml", metavar="YAML", help="default: %(default)s")
        module.add_arguments(kind)


def run(arguments: argparse.Namespace) -> int:
    out, urdf = Path(arguments.out).expanduser(), os.path.expanduser(arguments.urdf)
    if out.exists():
        raise InputError(f"{out} exists already; remove it, or choose another --out")
    if wrong := [word for word in arguments.xacro_args if ":=" not in word]:
        raise InputError(f"'{wrong[0]}' is no xacro argument; write NAME:=VALUE")
    xacro_args = dict(word.split(":=", 1) for word in arguments.xacro_args)
    robot = read_urdf(urdf, xacro_args=xacro_args)
    if not ("://" in urdf or os.path.isabs(urdf) or names_topic(urdf, Path())):
        urdf = os.path.relpath(urdf, out.parent.resolve())
    source = f"urdf: {json.dumps(urdf, ensure_ascii=False)}\n"
    source += f"xacro_args: {json.dumps(xacro_args, ensure_ascii=False)}\n" * bool(xacro_args)
    _KINDS[arguments.kind].write(robot, source, out, arguments)
    return 0
