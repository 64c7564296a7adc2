"""Any Gymnasium task with a few observed coordinates and one action."""
