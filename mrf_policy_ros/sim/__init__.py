"""The pybullet worlds. No learner imports them."""
