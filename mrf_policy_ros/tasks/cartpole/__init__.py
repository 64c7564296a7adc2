"""Cart-pole swing-up, learned from transitions alone."""
