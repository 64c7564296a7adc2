<?xml version="1.0"?>
<!-- Poles of 0.4 and 0.5 m on a cart of 1 kg. At 0 both hang. -->
<robot name="double_cartpole">
  <material name="frame"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>
  <material name="green"><color rgba="0.25 0.62 0.4 1"/></material>

  <link name="rail">
    <visual>
      <origin xyz="0 0.06 1"/>
      <geometry><box size="2.2 0.03 0.03"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="cart" type="prismatic">
    <parent link="rail"/>
    <child link="carriage"/>
    <origin xyz="0 0 1"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="40" velocity="8"/>
    <dynamics damping="0.5" friction="0.2"/>
  </joint>
  <link name="carriage">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="1"/>
      <inertia ixx="0.0012" iyy="0.0034" izz="0.0032" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.04 0"/>
      <geometry><box size="0.18 0.08 0.09"/></geometry>
      <material name="green"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="carriage"/>
    <child link="inner_pole"/>
    <origin xyz="0 -0.02 0"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.0005" friction="0.002"/>
  </joint>
  <link name="inner_pole">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="0.2"/>
      <inertia ixx="0.0026739" iyy="0.0026739" izz="1.44e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.2"/>
      <geometry><cylinder radius="0.012" length="0.4"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="inner_pole"/>
    <child link="outer_pole"/>
    <origin xyz="0 -0.025 -0.4"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.0005" friction="0.001"/>
  </joint>
  <link name="outer_pole">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="0.25"/>
      <inertia ixx="0.0052173" iyy="0.0052173" izz="1.8e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.012" length="0.5"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
