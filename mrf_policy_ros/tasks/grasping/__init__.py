"""Grasping by demonstration: the three-step MDP of the paper's section 5.2."""
