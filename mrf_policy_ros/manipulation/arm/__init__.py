"""An arm that carries out grasps: kinematics, collision-free timed paths, and the pick."""
