"""Learning any small mechanism from its URDF: explore, fit, plan, track and recover."""
