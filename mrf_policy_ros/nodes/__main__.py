"""`python -m mrf_policy_ros.nodes NODE --ros-args ...` runs a node with this interpreter."""

import sys

from mrf_policy_ros.nodes.executables import execute

sys.exit(execute(sys.argv.pop(1)))
