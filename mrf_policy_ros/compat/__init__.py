"""What earlier file formats need: their readers, and the constants that they assumed."""
