# The grasping nodes' parameters, at their defaults. Edit a copy, and pass it as params_file:=.
# Arguments such as bag, model, sim and out may be set here too. A list is [1, 2, 3]; "" is none.

/**/demonstration_player:
  ros__parameters:
    # the poses' topic, where a bag has several
    pose_topic: ""
    # the hand's frame in /tf; empty follows the pose topic
    tool_frame: ""
    # the grasp frame in the tool's: x, y, z in m, then perhaps roll, pitch, yaw in rad or a
    # quaternion x, y, z, w; one number is z alone
    tool_offset: ""
    # a joint whose every closing is a grasp
    gripper_joint: ""
    # which way that joint moves to close; auto takes the hand to start open
    gripper_closes: auto
    # the moments of grasping, in seconds from the bag's start, or as stamps
    at: ""
    # how long before each such moment the object was in plain view, in s
    cloud_lead: 2.0

/**/apprentice:
  ros__parameters:
    # of the subscriptions to clouds and poses; auto matches their publishers
    reliability: auto
    # a YAML file with another hand's geometry; empty is the Barrett hand
    hand: ""
    # metres per unit of the cloud: 0.001 for millimetres
    scale: 1.0
    # x, y, z of the sensor in the cloud's frame, in m; empty takes the cloud's own
    viewpoint: ""
    # x, y, z minima, then maxima, of the box where grasps may lie; empty is everywhere
    workspace: ""
    # points farther from the sensor are ignored, in m
    max_range: 1.5
    # the paper's method, a baseline, or ours: regression, amn, maxent, al_mrf, default
    method: default

/**/grasp_planner:
  ros__parameters:
    # of the subscriptions to clouds and poses; auto matches their publishers
    reliability: auto
    # plan for each newest cloud; false plans only on plan_grasp
    continuous: true
    # metres per unit of the cloud: 0.001 for millimetres
    scale: 1.0
    # x, y, z of the sensor in the cloud's frame, in m; empty takes the cloud's own
    viewpoint: ""
    # x, y, z minima, then maxima, of the box where grasps may lie; empty is everywhere
    workspace: ""
    # points farther from the sensor are ignored, in m
    max_range: 1.5
    # skip the checks that the hand clears table and object
    unfiltered: false
    # the most grasps offered for a cloud
    max_grasps: 10

/**/hand_sim:
  ros__parameters:
    # metres per unit of the mesh file: 0.001 for millimetres
    mesh_scale: 1.0
    # each object's mass, in kg
    object_mass: 0.2
    # seconds to wait for an answer before sending the cloud again
    plan_timeout: 5.0
