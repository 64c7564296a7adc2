"""The nodes and arguments of each demo, shared by `ros2 launch` and `mrf-policy demo`."""
