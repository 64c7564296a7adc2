"""The nodes that serve the live page. They listen, and their one call is `enable` false."""
