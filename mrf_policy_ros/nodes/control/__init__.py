"""The nodes that learn to control a plant."""
