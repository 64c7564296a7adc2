# A double pendulum with its motor at the shoulder.
urdf: double_pendulum.urdf
actuators: {shoulder: 6}
goal: {shoulder: 3.14159, elbow: 0}
