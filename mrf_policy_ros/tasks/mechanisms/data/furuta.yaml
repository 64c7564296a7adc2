# A rotary pendulum: the motor turns the arm, and the pendulum swings up.
urdf: furuta.urdf
actuators: {shoulder: 0.03}
goal: {shoulder: 0, pendulum: 3.14159}
