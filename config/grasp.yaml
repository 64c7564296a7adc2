# The defaults. Copy this file, edit it, and pass it as params_file:=FILE.
# A value set for one node reaches every node that has a parameter of that name. What belongs to one
# run (bag, model, sim, out, ...) is left to the launch arguments, although it may stand here too.
# A list is written [1, 2, 3], and "" is an empty one.

/**/demonstration_player:
  ros__parameters:
    pose_topic: ""          # where a bag has several
    tf_topic: ""            # such as /robot/tf, where there are several trees

    # A teleoperated recording; gripper_joint or at says that it is one
    tool_frame: ""          # the hand's frame in /tf; empty follows the pose topic
    tool_offset: ""         # the grasp frame in the tool's: z; or x, y, z, then perhaps rpy or xyzw
    gripper_joint: ""       # a joint whose every closing is a grasp
    gripper_closes: auto    # up or down; auto takes the hand to start open
    at: ""                  # the moments of grasping, in s from the bag's start, or as stamps
    cloud_lead: 2.0         # from the last plain view of the object to the grasp, s

/**/apprentice:
  ros__parameters:
    method: default         # or the paper's al_mrf, or a baseline: regression, amn, maxent
    hand: ""                # a YAML file with another hand's geometry

/**/grasp_planner:
  ros__parameters:
    continuous: true        # false plans only when plan_grasp is called
    unfiltered: false       # skip the checks that the hand clears table and object
    max_grasps: 10          # the most grasps offered for a cloud
    fallback: false         # also offer stable grasps of objects that the model declines
    appearance: auto        # "on" or "off"; auto uses colour where the extra vision is installed
    backbone: ""            # the image model, by its name on the hub or its folder

    # Your camera
    depth_topic: ""         # a depth image, in place of cloud_topic
    camera_info_topic: ""   # its calibration; empty is the camera_info beside it
    color_topic: ""         # a colour image with a pixel for each of the depth's
    reliability: auto       # reliable or best_effort; auto matches the publisher
    scale: 1.0              # metres per unit; at 1, a 16-bit depth image is in millimetres
    viewpoint: ""           # x, y, z of the sensor in the cloud's frame, m; empty is the origin
    workspace: ""           # x, y, z minima, then maxima, of the box where grasps may lie, m
    max_range: 1.5          # points farther from the sensor are ignored, m
    min_area: 0.0011        # the least that is seen of an object, m^2

/**/hand_sim:
  ros__parameters:
    mesh_scale: 1.0         # metres per unit of a mesh file
    object_mass: 0.2        # kg
    plan_timeout: 5.0       # send the cloud again after this long without an answer, s
