"""Placing from one demonstration: what is put on what, which parts meet, and the way there."""
