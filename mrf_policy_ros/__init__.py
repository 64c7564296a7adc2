"""Markov field policies: a graph says which states should act alike."""
