# A KUKA LBR iiwa 14 with the Barrett hand, and a camera on its wrist.
urdf: package://pybullet_data/kuka_iiwa/model.urdf
hand_urdf: package://mrf_policy_ros/sim/tabletop/data/barrett.urdf
tool_link: lbr_iiwa_link_7
tool_offset: 0, 0, 0.045, 0, 0, 0
home: [0, -0.25, 0, -1.2, 0, 1.9, 0]
speed_limit: 1.5                     # the URDF allows 10 rad/s, which no iiwa reaches
hand: barrett
gripper_joints: [bh_j12_joint, bh_j22_joint, bh_j32_joint]
camera: {link: bh_base_link, pose: [-0.07, 0, 0.07, 0, 0, -0.7071, 0.7071], frame: camera}
place: [0.05, -0.65, 0.15]
