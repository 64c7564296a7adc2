<?xml version="1.0"?>
<!-- A rotary pendulum with the published sizes of a QUBE-Servo 2. At 0 the pendulum hangs. -->
<robot name="qube">
  <material name="frame"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0 0.075"/>
      <geometry><box size="0.08 0.08 0.15"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="arm" type="revolute">
    <parent link="base"/>
    <child link="beam"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.3" upper="2.3" effort="0.05" velocity="100"/>
    <dynamics damping="0.0001" friction="0.0003"/>
  </joint>
  <link name="beam">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.095"/>
      <inertia ixx="1.1875e-06" iyy="5.7792e-05" izz="5.7792e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.0425 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.005" length="0.085"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><cylinder radius="0.014" length="0.02"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="pendulum" type="continuous">
    <parent link="beam"/>
    <child link="rod"/>
    <origin xyz="0.085 0 0"/>
    <axis xyz="-1 0 0"/>
    <dynamics damping="5e-06" friction="4e-05"/>
  </joint>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.0645"/>
      <mass value="0.024"/>
      <inertia ixx="3.3403e-05" iyy="3.3403e-05" izz="2.43e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0645"/>
      <geometry><cylinder radius="0.0045" length="0.129"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
