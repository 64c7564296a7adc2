"""Grasping by demonstration: hands, the grasp model, its teaching, and clearance."""
