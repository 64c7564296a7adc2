# Each target sets up .venv first. A sourced ROS 2 is used as it is; without one, wheels provide it.
PYTHON ?= python3
BIN := .venv/bin
FIND_RCLPY := import importlib.util as u; print(u.find_spec('rclpy') or '')

ifneq ($(ROS_DISTRO)$(shell $(PYTHON) -S -c "$(FIND_RCLPY)"),)
  # Its messages were compiled against the system's numpy, so that one is kept, not the pinned one.
  FLAVOUR := sourced
  VENV_FLAGS := --system-site-packages
  INSTALL = $(shell $(BIN)/python -c "import numpy; print('numpy==' + numpy.__version__)" 2>/dev/null)
else
  FLAVOUR := wheels
  ROS_EXTRA := ros-wheels,
  INSTALL := -c constraints.txt
endif

.PHONY: setup demo test quick-test lint bench
setup: .venv/compiled

.venv/compiled: .venv/$(FLAVOUR)-light $(shell find mrf_policy_ros -name '*.py')
	$(BIN)/mrf-policy compile
	touch $@

# It compiles only what it needs.
demo: .venv/$(FLAVOUR)-light
	$(BIN)/mrf-policy demo cartpole episodes:=3

JOBS ?= 2
test: .venv/$(FLAVOUR)-test
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist worksteal $(ARGS)

quick-test:
	$(MAKE) test ARGS='-m "not slow" $(ARGS)'

lint: .venv/$(FLAVOUR)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Those that need no peer and no outside data. docs/results.md has the commands of the others.
BENCH ?= cartpole cartpole_learned gym_learning grasp_accuracy grasp_speed lift bag_memory rig
bench: .venv/$(FLAVOUR)-test
	set -e; for name in $(BENCH); do echo; echo $$name; $(BIN)/python benchmarks/$$name.py; done

EXTRAS_light := gym,mechanism
EXTRAS_test := $(EXTRAS_light),arm,view,vision,cluster,test
EXTRAS_dev := $(EXTRAS_test),dev

.venv/$(FLAVOUR):
	$(PYTHON) -m venv --clear $(VENV_FLAGS) .venv
	touch $@

.venv/$(FLAVOUR)-%: setup.py constraints.txt .venv/$(FLAVOUR)
	$(BIN)/python -m pip install --quiet $(INSTALL) -e ".[$(ROS_EXTRA)$(EXTRAS_$*)]"
	touch $@
