<?xml version="1.0"?>
<!-- A gantry. Its load hangs 0.6 m below a universal joint. -->
<robot name="crane">
  <material name="frame"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>
  <material name="green"><color rgba="0.25 0.62 0.4 1"/></material>

  <link name="gantry">
    <visual>
      <origin xyz="0 -0.7 1"/>
      <geometry><box size="2.1 0.04 0.04"/></geometry>
      <material name="frame"/>
    </visual>
    <visual>
      <origin xyz="0 0.7 1"/>
      <geometry><box size="2.1 0.04 0.04"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="bridge" type="prismatic">
    <parent link="gantry"/>
    <child link="beam"/>
    <origin xyz="0 0 1"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="30" velocity="2"/>
    <dynamics damping="2" friction="0.5"/>
  </joint>
  <link name="beam">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="3"/>
      <inertia ixx="0.52" iyy="0.0015" izz="0.52" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><box size="0.06 1.44 0.05"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="trolley" type="prismatic">
    <parent link="beam"/>
    <child link="carriage"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.6" upper="0.6" effort="15" velocity="2"/>
    <dynamics damping="1" friction="0.3"/>
  </joint>
  <link name="carriage">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="1"/>
      <inertia ixx="0.0025" iyy="0.0025" izz="0.0033" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.03"/>
      <geometry><box size="0.14 0.14 0.1"/></geometry>
      <material name="green"/>
    </visual>
  </link>

  <joint name="swing_x" type="revolute">
    <parent link="carriage"/>
    <child link="gimbal"/>
    <origin xyz="0 0 -0.03"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.2" upper="1.2" effort="0" velocity="20"/>
    <dynamics damping="0.002" friction="0.005"/>
  </joint>
  <link name="gimbal">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.05"/>
      <inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.02"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="swing_y" type="revolute">
    <parent link="gimbal"/>
    <child link="load"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.2" upper="1.2" effort="0" velocity="20"/>
    <dynamics damping="0.002" friction="0.005"/>
  </joint>
  <link name="load">
    <inertial>
      <origin xyz="0 0 -0.6"/>
      <mass value="1"/>
      <inertia ixx="0.0024" iyy="0.0024" izz="0.0024" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.275"/>
      <geometry><cylinder radius="0.005" length="0.55"/></geometry>
      <material name="frame"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.6"/>
      <geometry><box size="0.12 0.12 0.12"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
