"""The first episode: moving a mechanism that is known only by its URDF."""
