# A five-joint hobby arm, as `mrf-policy init arm` wrote it, and a camera on a stand beside the table.
urdf: hobby.urdf
tool_link: palm
tool_offset: [0.0, 0.0151, 0.0, 0.0, 0.0, 0.0, 1.0]
hand: hands/hobby.yaml
gripper_joints: [jaw]
home: [-1.0, 0.0072, 1.1317, 1.862, 1.5708]
place: [0.0167, -0.236, 0.0]
grip_effort: 0.48
camera: {link: base, pose: [0.26, 0.29, 0.42, 0, 0.9612, -0.2757, 0], frame: camera}
