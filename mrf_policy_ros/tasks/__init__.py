"""Each task's models, rewards, learner and episode logic, free of ROS and of the simulator."""
