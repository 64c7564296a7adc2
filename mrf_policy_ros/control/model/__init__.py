"""Models of how a plant moves, and their fits."""
