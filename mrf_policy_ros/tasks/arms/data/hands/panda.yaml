# The Franka Hand, a parallel jaw that opens to 80 mm. The lengths are those of its meshes.
finger_offsets: [0, 0]
finger_sides: [1, -1]
finger_radius: 0.006
palm_height: 0.066
palm_radius: 0.04
knuckle_reach: 0.046
knuckle_height: 0.066
inner_length: 0.023
outer_length: 0.0235
inner_rest: 1.571
inner_coupling: 0
outer_rest: 0
outer_coupling: 0
knuckle_slide: 1
joint_limit: 0.04
sweep_start: 0
sweep_end: 0.04
preshape: 0
standoff: 0.095
