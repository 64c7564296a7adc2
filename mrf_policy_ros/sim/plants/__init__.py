"""Simulated plants that a controller drives."""
