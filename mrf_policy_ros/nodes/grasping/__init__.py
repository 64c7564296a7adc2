"""The nodes that learn where to grasp."""
