<?xml version="1.0"?>
<!-- A template: the simulator fills in the names in braces. The pole is a point mass on a rod. -->
<robot name="cartpole">
  <link name="slider">
    <inertial><mass value="0"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/></inertial>
    <visual>
      <geometry><box size="{track_length} 0.03 0.03"/></geometry>
      <material name="track"><color rgba="0.35 0.55 0.8 1"/></material>
    </visual>
  </link>
  <link name="cart">
    <inertial>
      <mass value="{cart_mass}"/><inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/>
    </inertial>
    <visual>
      <geometry><box size="0.2 0.1 0.1"/></geometry>
      <material name="cart"><color rgba="0.25 0.27 0.3 1"/></material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 {pole_length}"/>
      <mass value="{pole_mass}"/>
      <inertia ixx="1e-9" ixy="0" ixz="0" iyy="1e-9" iyz="0" izz="1e-9"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.07 {pole_middle}"/>
      <geometry><cylinder radius="0.01" length="{pole_length}"/></geometry>
      <material name="pole"><color rgba="0.95 0.65 0.15 1"/></material>
    </visual>
    <visual>
      <origin xyz="0 -0.07 {pole_length}"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="pole"><color rgba="0.95 0.65 0.15 1"/></material>
    </visual>
  </link>
  <joint name="slider_to_cart" type="prismatic">
    <parent link="slider"/><child link="cart"/><axis xyz="1 0 0"/>
    <limit lower="-{stop}" upper="{stop}" effort="10000" velocity="100"/>
  </joint>
  <joint name="cart_to_pole" type="continuous">
    <parent link="cart"/><child link="pole"/><axis xyz="0 1 0"/>
  </joint>
</robot>
