<?xml version="1.0"?>
<!-- The sizes and masses of DFKI's double pendulum, design C.1. At 0 both links hang. -->
<robot name="double_pendulum">
  <material name="frame"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0.06 0.31"/>
      <geometry><box size="0.04 0.04 0.62"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="base"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.6"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.001" friction="0.005"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="0.52346"/>
      <inertia ixx="0.010949" iyy="0.010949" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.1"/>
      <geometry><box size="0.03 0.015 0.2"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0.02 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.035" length="0.04"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 -0.03 -0.2"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.001" friction="0.005"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 -0.25569"/>
      <mass value="0.62557"/>
      <inertia ixx="0.0099719" iyy="0.0099719" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.15"/>
      <geometry><box size="0.025 0.015 0.3"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.3"/>
      <geometry><sphere radius="0.028"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
