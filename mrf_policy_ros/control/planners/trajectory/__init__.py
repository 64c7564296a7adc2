"""Trajectory optimisation by iLQR, with the tracking of a plan and the recovery from losing it."""
