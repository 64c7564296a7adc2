"""Learning to control any plant that moves."""
