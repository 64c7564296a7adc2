"""A simulated table, with its objects, camera and hand."""
