# Measured from the URDF's shapes, in m and rad.
finger_offsets: [0.0, 0.0]
finger_sides: [1, -1]
finger_radius: 0.0055
finger_width: 0.018
palm_height: 0.063
palm_radius: 0.015
knuckle_reach: 0.0356
knuckle_height: 0.063
inner_length: 0.0225
outer_length: 0.0225
inner_rest: 1.5708
inner_coupling: 0.0
outer_rest: 0.0
outer_coupling: 0.0
knuckle_slide: 1.0
joint_limit: 0.0315
sweep_start: 0.0
sweep_end: 0.0301
preshape: 0.0
standoff: 0.09
approach_distance: 0.0405
joint_names: [jaw]
joints_open: [0.5044]
joints_closed: [-0.28]
fixed_finger: -1
