from glob import glob

from setuptools import find_packages, setup

PACKAGE = "mrf_policy_ros"
NODES = [
    "cartpole_sim",
    "mechanism_sim",
    "watchdog",
    "policy_learner",
    "policy_controller",
    "demonstration_player",
    "apprentice",
    "grasp_planner",
    "hand_sim",
    "arm_executor",
    "arm_sim",
    "recorder",
    "control_viewer",
    "grasp_viewer",
    "arm_viewer",
]
ROS_WHEELS = [
    "ros-rclpy[fastrtps]",
    "ros-diagnostic-msgs",
    "ros-geometry-msgs",
    "ros-rosgraph-msgs",
    "ros-sensor-msgs",
    "ros-std-msgs",
    "ros-std-srvs",
    "ros-trajectory-msgs",
    "ros-visualization-msgs",
]

setup(
    name=PACKAGE,
    version="0.1.0",
    description="Markov field policies for ROS 2: control of small mechanisms, and taught grasps",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["py.typed"], "": ["data/*", "data/*/*", "data/*/*/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*.yaml")),
    ],
    install_requires=[
        'backports.zstd; python_version < "3.14"',
        "cma",
        "joblib>=1.5",
        "lz4",
        "matplotlib",
        "mcap>=1.1",
        "numba>=0.57,!=0.58.0",  # which accepts Humble's numpy 1.21, but fails to import on it
        "numpy>=1.21",
        "pillow>=9.1",
        "pybullet",
        "pypcd4",
        "pyyaml",
        "rosbags>=0.11.9",
        "scipy>=1.8",
        "threadpoolctl",
        "tqdm",
        "trimesh",
        # Version 5 accepts Humble's numpy 1.21, but fails to import on it.
        'trimesh<5; python_version < "3.11"',
    ],
    extras_require={
        "ros-wheels": ROS_WHEELS,
        "cluster": ["dask[distributed]"],
        "gym": ["gymnasium>=1.0"],
        "mechanism": ["pycollada", "xacro"],
        "arm": ["ompl", "pycollada", "toppra", "xacro"],
        "view": ["viser"],
        "vision": ["huggingface_hub", "torch", "transformers"],
        "test": ["pytest", "pytest-xdist", "hypothesis", "mujoco", "playwright"],
        "dev": ["ruff", "mypy", "import-linter", "types-PyYAML", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            f"mrf-policy = {PACKAGE}.cli.main:main",
            *(f"{node} = {PACKAGE}.nodes.executables:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
