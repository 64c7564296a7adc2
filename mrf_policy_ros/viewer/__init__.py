"""The live page, in a browser. It knows no ROS, and all but `settings` needs the extra `view`."""
