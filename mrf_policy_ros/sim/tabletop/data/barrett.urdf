<?xml version="1.0"?>
<!-- The Barrett BH8-280 hand from primitives, with its published dimensions and masses.
     The base has the grasp frame's axes: z approaches, and the fingers close along y.
     Fingers 1 and 2 spread in mirror image; finger 3, the thumb, is fixed opposite them. -->
<robot name="barrett_hand">
  <material name="blue"><color rgba="0.2 0.36 0.65 1"/></material>
  <material name="steel"><color rgba="0.75 0.77 0.8 1"/></material>

  <link name="bh_base_link">
    <inertial><origin xyz="0 0 0.04"/><mass value="0.51"/><inertia ixx="0.00053" iyy="0.00053" izz="0.00052" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.045" length="0.08"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.045" length="0.08"/></geometry></collision>
    <visual><origin xyz="0 -0.0455 0.0625"/><geometry><box size="0.02 0.025 0.035"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 -0.0455 0.0625"/><geometry><box size="0.02 0.025 0.035"/></geometry></collision>
  </link>

  <!-- Finger 1 -->
  <joint name="bh_j11_joint" type="revolute">
    <parent link="bh_base_link"/><child link="bh_finger_11_link"/><origin xyz="0.025 0 0.0415" rpy="0 0 0"/><axis xyz="0 0 -1"/>
    <limit lower="0" upper="3.1416" effort="5" velocity="2"/>
  </joint>
  <link name="bh_finger_11_link">
    <inertial><origin xyz="0 0.025 0.021"/><mass value="0.141"/><inertia ixx="6.6e-05" iyy="1.9e-05" izz="5.6e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.025 0.021"/><geometry><box size="0.02 0.066 0.035"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0.025 0.021"/><geometry><box size="0.02 0.066 0.035"/></geometry></collision>
  </link>
  <joint name="bh_j12_joint" type="revolute">
    <parent link="bh_finger_11_link"/><child link="bh_finger_12_link"/><origin xyz="0 0.05 0.0339" rpy="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="2.44" effort="2" velocity="2"/>
  </joint>
  <link name="bh_finger_12_link">
    <inertial><origin xyz="0 0.035 0"/><mass value="0.062"/><inertia ixx="2.7e-05" iyy="3.4e-06" izz="2.7e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>
  <joint name="bh_j13_joint" type="revolute">
    <parent link="bh_finger_12_link"/><child link="bh_finger_13_link"/><origin xyz="0 0.0699 0" rpy="0.733 0 0"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.84" effort="2" velocity="2"/><mimic joint="bh_j12_joint" multiplier="0.344"/>
  </joint>
  <link name="bh_finger_13_link">
    <inertial><origin xyz="0 0.026 0"/><mass value="0.041"/><inertia ixx="1.2e-05" iyy="2.2e-06" izz="1.2e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>

  <!-- Finger 2 -->
  <joint name="bh_j21_joint" type="revolute">
    <parent link="bh_base_link"/><child link="bh_finger_21_link"/><origin xyz="-0.025 0 0.0415" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="3.1416" effort="5" velocity="2"/><mimic joint="bh_j11_joint"/>
  </joint>
  <link name="bh_finger_21_link">
    <inertial><origin xyz="0 0.025 0.021"/><mass value="0.141"/><inertia ixx="6.6e-05" iyy="1.9e-05" izz="5.6e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.025 0.021"/><geometry><box size="0.02 0.066 0.035"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0.025 0.021"/><geometry><box size="0.02 0.066 0.035"/></geometry></collision>
  </link>
  <joint name="bh_j22_joint" type="revolute">
    <parent link="bh_finger_21_link"/><child link="bh_finger_22_link"/><origin xyz="0 0.05 0.0339" rpy="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="2.44" effort="2" velocity="2"/>
  </joint>
  <link name="bh_finger_22_link">
    <inertial><origin xyz="0 0.035 0"/><mass value="0.062"/><inertia ixx="2.7e-05" iyy="3.4e-06" izz="2.7e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>
  <joint name="bh_j23_joint" type="revolute">
    <parent link="bh_finger_22_link"/><child link="bh_finger_23_link"/><origin xyz="0 0.0699 0" rpy="0.733 0 0"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.84" effort="2" velocity="2"/><mimic joint="bh_j22_joint" multiplier="0.344"/>
  </joint>
  <link name="bh_finger_23_link">
    <inertial><origin xyz="0 0.026 0"/><mass value="0.041"/><inertia ixx="1.2e-05" iyy="2.2e-06" izz="1.2e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>

  <!-- Finger 3 -->
  <joint name="bh_j32_joint" type="revolute">
    <parent link="bh_base_link"/><child link="bh_finger_32_link"/><origin xyz="0 -0.05 0.0754" rpy="0 0 3.14159"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="2.44" effort="2" velocity="2"/>
  </joint>
  <link name="bh_finger_32_link">
    <inertial><origin xyz="0 0.035 0"/><mass value="0.062"/><inertia ixx="2.7e-05" iyy="3.4e-06" izz="2.7e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.035 0"/><geometry><box size="0.02 0.0699 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.0699 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>
  <joint name="bh_j33_joint" type="revolute">
    <parent link="bh_finger_32_link"/><child link="bh_finger_33_link"/><origin xyz="0 0.0699 0" rpy="0.733 0 0"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.84" effort="2" velocity="2"/><mimic joint="bh_j32_joint" multiplier="0.344"/>
  </joint>
  <link name="bh_finger_33_link">
    <inertial><origin xyz="0 0.026 0"/><mass value="0.041"/><inertia ixx="1.2e-05" iyy="2.2e-06" izz="1.2e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.024 0"/><geometry><box size="0.02 0.048 0.016"/></geometry></collision>
    <visual><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0.048 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.008" length="0.02"/></geometry></collision>
  </link>
</robot>
