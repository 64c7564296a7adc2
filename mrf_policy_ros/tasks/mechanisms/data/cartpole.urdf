<?xml version="1.0"?>
<!-- The pole is upright at 0, and swings as a point mass on a light rod. Masses are a first guess. -->
<robot name="cartpole">
  <link name="world">
    <visual>
      <geometry><box size="2.2 0.03 0.03"/></geometry>
      <material name="track"><color rgba="0.35 0.55 0.8 1"/></material>
    </visual>
  </link>
  <link name="cart">
    <inertial>
      <mass value="5"/>
      <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.02" iyz="0" izz="0.02"/>
    </inertial>
    <visual>
      <geometry><box size="0.2 0.1 0.1"/></geometry>
      <material name="cart"><color rgba="0.25 0.27 0.3 1"/></material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.4"/>
      <mass value="0.7"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="1e-7" iyz="0" izz="0.001"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.07 0.2"/>
      <geometry><cylinder radius="0.01" length="0.4"/></geometry>
      <material name="pole"><color rgba="0.95 0.65 0.15 1"/></material>
    </visual>
    <visual>
      <origin xyz="0 -0.07 0.4"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="pole"><color rgba="0.95 0.65 0.15 1"/></material>
    </visual>
  </link>
  <joint name="slider_to_cart" type="prismatic">
    <parent link="world"/><child link="cart"/><axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="60" velocity="3"/>
  </joint>
  <joint name="cart_to_pole" type="continuous">
    <parent link="cart"/><child link="pole"/><axis xyz="0 1 0"/>
  </joint>
</robot>
