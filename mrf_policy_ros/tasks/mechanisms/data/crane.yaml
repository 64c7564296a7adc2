# A gantry with two motors carries a hanging load across, and leaves it still.
urdf: crane.urdf
actuators: {bridge: 30, trolley: 15}
start: {bridge: -0.5, trolley: -0.3}
goal: {bridge: 0.5, trolley: 0.3, swing_x: 0, swing_y: 0}
