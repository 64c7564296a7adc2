# A Franka Panda with its jaw, and a camera on its wrist.
urdf: package://pybullet_data/franka_panda/panda.urdf
tool_link: panda_hand
home: [0, -0.45, 0, -1.4, 0, 1.15, 0.785]
hand: hands/panda.yaml
gripper_joints: [panda_finger_joint1, panda_finger_joint2]
camera: {link: panda_hand, pose: [0.06, 0, 0.04, 0, 0, 0.7071, 0.7071], frame: camera}
place: [0.05, -0.55, 0]  # on the table, so objects are set down
