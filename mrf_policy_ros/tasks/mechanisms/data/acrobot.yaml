# A double pendulum with its motor at the elbow.
urdf: double_pendulum.urdf
actuators: {elbow: 6}
goal: {shoulder: 3.14159, elbow: 0}
