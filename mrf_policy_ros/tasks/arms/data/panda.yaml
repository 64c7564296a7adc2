# A Franka Panda with its jaw, and a camera on a stand beside the table.
urdf: package://pybullet_data/franka_panda/panda.urdf
tool_link: panda_hand
home: [-0.8, -0.9, 0, -2.2, 0, 1.4, 0.785]
hand: hands/panda.yaml
gripper_joints: [panda_finger_joint1, panda_finger_joint2]
camera: {link: panda_link0, pose: [0.5, 0.55, 0.8, 0, 0.9612, -0.2757, 0], frame: camera}
place: [0.05, -0.55, 0]  # on the table, so objects are set down
