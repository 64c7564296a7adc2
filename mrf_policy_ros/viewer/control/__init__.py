"""The pages for a plant that moves: a run as it happens, and its replay."""
