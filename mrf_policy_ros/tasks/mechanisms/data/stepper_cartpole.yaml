# A pole on a cart that a stepper pulls by a belt, as on a 3D printer's axis.
urdf: stepper_cartpole.urdf
actuators:
  rail: {command: velocity, limit: 1.0, acceleration: 14}
goal: {rail: 0, pole: 3.14159}
