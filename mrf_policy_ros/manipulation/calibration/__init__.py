"""Hand-eye calibration with no marker: the arm, or the scene, is registered to depth."""
