# A rotary pendulum whose DC motor is fed volts, as Quanser's QUBE-Servo is.
urdf: qube.urdf
actuators:
  arm: {command: voltage, limit: 10}
goal: {arm: 0, pendulum: 3.14159}
