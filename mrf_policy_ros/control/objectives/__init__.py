"""What a task asks for: to rest at a pose, to follow a path, or to keep up a cycle."""
