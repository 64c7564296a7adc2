"""From demonstrations to a grasp model. `training_set.teach` is the way in."""
