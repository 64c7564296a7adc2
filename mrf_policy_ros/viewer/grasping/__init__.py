"""The pages for grasping: a run as it happens, and teaching with a click."""
