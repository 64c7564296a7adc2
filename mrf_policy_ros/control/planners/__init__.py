"""From a model and a cost to a policy."""
