# The defaults. Copy this file, edit it, and pass it as params_file:=FILE.
# A value set for one node reaches every node that has a parameter of that name. What belongs to one
# run is left to the launch arguments, although it may stand here too. So are max_force and
# track_half_length, which have no default on a rig.

/**/policy_controller:
  ros__parameters:
    # The rig
    max_speed: 3.0                    # the controller brakes past this speed, m/s
    control_period: 0.1               # time between commands, s
    episode_duration: 5.0             # length of an episode, s

    # Its joints
    cart_joint: slider_to_cart        # name of the cart's joint
    pole_joint: cart_to_pole          # name of the pole's joint
    cart_centre: 0.0                  # the cart's reading at mid-track
    cart_sign: 1                      # -1 if a positive force lowers the cart's reading
    cart_scale: 1.0                   # m for one unit of the cart's reading
    pole_upright: 0.0                 # the pole's reading at upright
    pole_sign: 1                      # -1 if the reading falls as the upright pole leans towards +x
    pole_scale: 1.0                   # rad for one unit of the pole's reading
    use_velocities: true              # false: estimate them even where the rig reports some

    # Talking to it
    state_timeout: 0.25               # silence that zeroes the force, s
    reliability: auto                 # of the joint states; auto matches
    reset_mode: auto                  # service; home centres the cart; auto homes if there is no service
    reset_timeout: 20.0               # call `reset` again after this long, s
    wait_timeout: 30.0                # disarm after waiting this long for the rig, s
    check_rig: true                   # on a rig, check the wiring when first armed
    monitor: true                     # on a rig, stop on readings that cannot be true
    watchdog: true                    # on a rig, command through a watchdog; false if it has its own

/**/policy_learner:
  ros__parameters:
    # learner:=planner
    friction_field: 0.3               # how strongly neighbouring friction cells are tied
    action_field: 0.05                # how strongly neighbouring states' forces are tied

    # learner:=search
    chains: 16                        # policies that are sampled side by side
    sampler_steps: 50                 # Metropolis-Hastings steps an episode
    start_temperature: 0.02           # the first tau, in reward per step
    end_temperature: 0.002            # tau cools no further than this
    cooling: 0.88                     # what multiplies tau after each episode
    bellman_threshold: 0.0            # epsilon, the largest Bellman error as a share of the reward; 0 sets none
    bellman_samples: 150              # the Bellman error is measured at this many of the latest samples
    bellman_discount: 0.95            # gamma in the Bellman error
    dual_rate: 0.25                   # the size of each gradient step on lambda
    search_value: rollouts            # how the search values a policy: rollouts in the fitted model, or lstd as in the paper
    weight_field: 20.0                # how strongly neighbouring track segments' weights are tied

/**/cartpole_sim:
  ros__parameters:
    # The paper's plant
    cart_mass: 6.0                    # kg
    pole_mass: 1.0                    # kg, at the pole's tip
    pole_length: 0.5                  # m
    cart_damping: 0.0                 # viscous friction of the cart, N s/m
    pole_damping: 0.0                 # viscous friction of the pole, 1/s
    friction: 30.0                    # Coulomb friction inside the zone, N
    friction_start: 0.0               # where the zone begins, m
    friction_end: 100.0               # where the zone ends, m
    friction_blend: 0.0               # width of the zone's soft edges, m
    delay: 0.0                        # from a command to its force, s
    force_noise: 1.0                  # spread of the noise on each command, N
    start_noise: 0.05                 # spread of each coordinate at the start
    sensor_noise: [0.002, 0.02, 0.005, 0.05]  # spread of the readings of x, v, theta, omega

    # The driver
    state_rate: 100.0                 # joint states a second, outside lockstep
    command_timeout: 0.5              # the watchdog drops a force this old, s
