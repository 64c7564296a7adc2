"""A robot's description as an XML tree, from a URDF, a xacro file or `robot_description`."""

import contextlib
import difflib
import importlib.util
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.packages import missing_package, package_folders

TOPIC = "robot_description"


def names_topic(name: str, folder: Path) -> bool:
    return name.rpartition("/")[2] == TOPIC and not (folder / name).is_file()


def from_topic(topic: str) -> Element:
    """A process of its own listens, so that the caller needs no ROS context and keeps its own."""
    command = [sys.executable, "-m", "mrf_policy_ros.nodes.description_reader", topic]
    if not importlib.util.find_spec("rclpy"):
        raise InputError("reading a topic needs ROS: source it, or name the URDF's file")
    answer = subprocess.run(command, capture_output=True, check=False)
    if answer.returncode:
        raise InputError(answer.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return _tree(answer.stdout.decode())


def from_file(path: Path, xacro_args: Mapping[str, str]) -> Element:
    tree = _tree(path.read_bytes())
    if path.suffix == ".xacro" or any(each.tag.startswith("xacro:") for each in tree.iter()):
        return _tree(_expanded(path, tree, xacro_args))
    if xacro_args:
        raise InputError("is not a xacro file, so it takes no xacro_args")
    return tree


def _tree(content: str | bytes) -> Element:
    """Parsed without namespaces, as ROS does: a default xmlns or an unbound prefix is harmless."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"not a valid URDF: {error}") from error
    return builder.close()


class _Arguments(dict[str, str]):
    """Remembers which names xacro asked for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.asked: set[str] = set()

    def __contains__(self, name: Any) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


def _expanded(path: Path, tree: Element, given: Mapping[str, str]) -> str:
    if not importlib.util.find_spec("xacro"):
        raise InputError("a xacro file needs one more package: pip install xacro")
    import xacro

    declared = {each.get("name", ""): each.get("default") for each in tree.iter("xacro:arg")}
    # xacro reads the robot's name before the defaults, and we have no use for it.
    names = re.findall(r"\$\(arg (\w+)\)", tree.get("name", ""))
    arguments = _Arguments({**{name: declared.get(name) or "robot" for name in names}, **given})

    def find(package: str) -> str:
        """A missing package is an error only if a file of it is opened: many serve plugins."""
        return str(next(package_folders(package, path.parent), f"/package://{package}"))

    try:
        with _finding_packages(find):
            text: str = xacro.process_file(str(path), mappings=arguments).toxml()
    except Exception as error:  # a xacro file runs Python, which can fail in any way
        _check_spelling(given, {*declared, *arguments.asked})
        raise _failure(error, declared) from error
    _check_spelling(given, arguments.asked)
    for name in sorted(set(given) - arguments.asked):
        logging.getLogger(__name__).warning(f"{path} does not use the xacro argument '{name}'")
    return text.replace("/package://", "package://")


@contextlib.contextmanager
def _finding_packages(find: Callable[[str], str]) -> Iterator[None]:
    """Has `$(find ...)` call `find`. xacro itself knows only a sourced workspace."""
    from xacro import substitution_args as xacro

    original = xacro._eval_find
    xacro._eval_find = xacro._eval_dict["find"] = find
    try:
        yield
    finally:
        xacro._eval_find = xacro._eval_dict["find"] = original


def _check_spelling(given: Mapping[str, str], known: set[str]) -> None:
    for name in given:
        if name not in known and difflib.get_close_matches(name, known - set(given), cutoff=0.85):
            raise unknown_name("name in xacro_args:", name, known)


def _failure(error: Exception, declared: Mapping[str, str | None]) -> InputError:
    cause = " ".join(str(error).split())
    if absent := re.search(r"package://([^/\s]+)[^\s'\"]*", cause):
        return missing_package(absent[0], absent[1])
    if undefined := re.search(r"Undefined substitution argument (\w+)", cause):
        name = undefined[1]
        return InputError(f"needs the argument '{name}': add 'xacro_args: {{{name}: ...}}'")
    plain = {name: value for name, value in declared.items() if value and "$" not in value}
    defaults = ", ".join(f"{name}: {value}" for name, value in plain.items())
    hint = f". It may need xacro_args; its defaults are {{{defaults[:400]}}}" if plain else ""
    return InputError(f"xacro failed: {cause}{hint}")
