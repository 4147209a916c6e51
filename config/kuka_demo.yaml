# The simulated cell of the demos. simulated_cell_node publishes /clock and the cameras' TF.
/**:
  ros__parameters:
    use_sim_time: true
    max_people: 4
    body: full
    robot: lbr
    obey_speed_scale: true

    # These run on the real clock, and a slow computer plays the simulation in slow motion.
    # Keep the defaults beside a real robot.
    input_timeout: 3.0
    frozen_timeout: 3.0
    max_age: 3.0
