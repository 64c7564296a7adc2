<?xml version="1.0"?>
<!-- A hobby arm of five servos, with a sixth that turns one finger against a fixed one. -->
<robot name="hobby">
  <link name="base">
    <inertial><origin xyz="0 0 0.025"/><mass value="0.2"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><box size="0.09 0.08 0.05"/></geometry></visual>
    <collision><origin xyz="0 0 0.025"/><geometry><box size="0.09 0.08 0.05"/></geometry></collision>
  </link>
  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.055"/><axis xyz="0 0 1"/>
    <limit lower="-2.2" upper="2.2" effort="2" velocity="2.5"/>
  </joint>
  <link name="turret">
    <inertial><origin xyz="0 0 0.025"/><mass value="0.1"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.03"/><geometry><box size="0.045 0.05 0.06"/></geometry></visual>
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.045 0.05 0.06"/></geometry></collision>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0.01 0 0.05"/><axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.7" effort="2" velocity="2.5"/>
  </joint>
  <link name="upper_arm">
    <inertial><origin xyz="0 0 0.08"/><mass value="0.11"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.07"/><geometry><box size="0.028 0.045 0.13"/></geometry></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><box size="0.028 0.045 0.13"/></geometry></collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.14"/><axis xyz="0 1 0"/>
    <limit lower="-0.3" upper="2.6" effort="2" velocity="2.5"/>
  </joint>
  <link name="forearm">
    <inertial><origin xyz="0 0 0.08"/><mass value="0.1"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.07"/><geometry><box size="0.026 0.04 0.12"/></geometry></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><box size="0.026 0.04 0.12"/></geometry></collision>
  </link>
  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0 0 0.14"/><axis xyz="0 1 0"/>
    <limit lower="-1.9" upper="1.9" effort="2" velocity="2.5"/>
  </joint>
  <link name="wrist">
    <inertial><origin xyz="0 0 0.02"/><mass value="0.06"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.022"/><geometry><box size="0.026 0.04 0.04"/></geometry></visual>
    <collision><origin xyz="0 0 0.022"/><geometry><box size="0.026 0.04 0.04"/></geometry></collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist"/><child link="palm"/><origin xyz="0 0 0.045"/><axis xyz="0 0 1"/>
    <limit lower="-2.8" upper="2.8" effort="2" velocity="2.5"/>
  </joint>
  <link name="palm">
    <inertial><origin xyz="0 0 0.02"/><mass value="0.07"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.016"/><geometry><box size="0.03 0.06 0.03"/></geometry></visual>
    <collision><origin xyz="0 0 0.016"/><geometry><box size="0.03 0.06 0.03"/></geometry></collision>
    <visual><origin xyz="0 -0.019 0.068"/><geometry><box size="0.018 0.008 0.08"/></geometry></visual>
    <collision><origin xyz="0 -0.019 0.068"/><geometry><box size="0.018 0.008 0.08"/></geometry></collision>
  </link>
  <joint name="jaw" type="revolute">
    <parent link="palm"/><child link="finger"/><origin xyz="0 0.011 0.02"/><axis xyz="-1 0 0"/>
    <limit lower="-0.28" upper="1.2" effort="2" velocity="2.5"/>
  </joint>
  <link name="finger">
    <inertial><origin xyz="0 0 0.04"/><mass value="0.015"/><inertia ixx="2e-4" iyy="2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.046"/><geometry><box size="0.018 0.008 0.088"/></geometry></visual>
    <collision><origin xyz="0 0 0.046"/><geometry><box size="0.018 0.008 0.088"/></geometry></collision>
  </link>
</robot>
