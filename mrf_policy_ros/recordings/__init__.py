"""Rosbags, cloud files and transforms. Nothing here needs ROS."""
