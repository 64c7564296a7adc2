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
    "calibrator",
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
# For COLLADA meshes and xacro files. We reach into xacro, to find packages with no workspace.
DESCRIPTIONS = ["pycollada>=0.8", "xacro>=2.0.8,<3"]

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
        'backports.zstd>=1.0; python_version < "3.14"',
        "cma>=3.3",
        "joblib>=1.5",
        "lz4>=3.1.3",
        "matplotlib>=3.5.1",
        "mcap>=1.2.2",
        "numba>=0.57,!=0.58.0",  # which accepts Humble's numpy 1.21, but fails to import on it
        "numpy>=1.21",
        "pillow>=9.1",
        "pybullet>=3.2.7",
        "pypcd4>=1.2",
        "pyyaml>=5.4.1",
        "rosbags>=0.11.9",
        "scipy>=1.8",
        "threadpoolctl>=3.1",
        "tqdm>=4.57",
        "trimesh>=4.4",
        # Version 5 accepts Humble's numpy 1.21, but fails to import on it.
        'trimesh<5; python_version < "3.11"',
    ],
    extras_require={
        "ros-wheels": ROS_WHEELS,
        "cluster": ["dask[distributed]>=2024.1"],
        "gym": ["gymnasium>=1.0"],
        "mechanism": DESCRIPTIONS,
        "arm": ["ompl>=2.0", "toppra>=0.6.3", *DESCRIPTIONS],
        "view": ["viser>=1.1.1,<1.2"],  # we reach into its server, to guard it
        "vision": ["huggingface_hub>=0.23", "torch>=2.2", "transformers>=4.40"],
        "test": [
            "pytest>=7",
            "pytest-xdist>=3",
            "hypothesis>=6.80",
            "mujoco>=3.3",
            "playwright>=1.45",
            "pyserial>=3.5",
        ],
        "dev": ["ruff>=0.12", "mypy>=1.15", "import-linter>=2.18", "types-PyYAML", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            f"mrf-policy = {PACKAGE}.cli.main:main",
            *(f"{node} = {PACKAGE}.nodes.executables:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
