"""`python -m mrf_policy_ros` is `mrf-policy`."""

import sys

from mrf_policy_ros.cli.main import main

sys.exit(main())
