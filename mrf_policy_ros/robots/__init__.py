"""A URDF as a tree of joints, links and inertias, and its kinematics."""
