"""Models that assume no physics: sparse Bayesian regression over a generic library of terms."""
