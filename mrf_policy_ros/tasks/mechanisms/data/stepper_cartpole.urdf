<?xml version="1.0"?>
<!-- A desktop cart-pole. At 0 the pole hangs. -->
<robot name="stepper_cartpole">
  <material name="frame"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="frame">
    <visual>
      <geometry><box size="0.78 0.02 0.02"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="rail" type="prismatic">
    <parent link="frame"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.35" upper="0.35" effort="20" velocity="1.2"/>
  </joint>
  <link name="cart">
    <inertial>
      <mass value="0.35"/>
      <inertia ixx="1.5e-4" iyy="2e-4" izz="2e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.07 0.05 0.05"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="pole" type="continuous">
    <parent link="cart"/>
    <child link="rod"/>
    <origin xyz="0 -0.035 0"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="1e-05" friction="5e-05"/>
  </joint>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.15"/>
      <mass value="0.04"/>
      <inertia ixx="3e-4" iyy="3e-4" izz="3e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.15"/>
      <geometry><cylinder radius="0.005" length="0.3"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
