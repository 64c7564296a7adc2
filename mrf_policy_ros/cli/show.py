"""`mrf-policy show FILE`."""

import argparse

from mrf_policy_ros.loading import load_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a saved policy or model (.npz)")


def run(arguments: argparse.Namespace) -> int:
    print(load_policy(arguments.file).describe())
    return 0
