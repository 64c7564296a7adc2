# The crane, with axes that take positions.
urdf: crane.urdf
actuators:
  bridge: {command: position}
  trolley: {command: position}
start: {bridge: -0.5, trolley: -0.3}
goal: {bridge: 0.5, trolley: 0.3, swing_x: 0, swing_y: 0}
