"""From a cloud to ranked grasps: the policies that score points, and the filters for a hand."""
