# kuka_hri.launch.py always reads this file, and then the one that params_file names.
# The values from cell_min_x on are the defaults. Replace them with those of your cell and robot.
/**:
  ros__parameters:
    max_people: 4
    body: full
    robot: lbr

    # The cameras must cover these bounds. People outside them are monitored too.
    cell_min_x: -2.0
    cell_max_x: 2.0
    cell_min_y: -2.0
    cell_max_y: 2.0
    cell_min_z: -1.2  # With use_depth false, this must be the height of the floor.
    cell_max_z: 2.2

    tool_length: 0.2
    tool_radius: 0.08
    robot_speed: 1.0
    reaction_time: 0.1
    stopping_time: 0.3
    stopping_distance: 0.2
    intrusion_distance: 0.1
    position_error: 0.05

    # zones: [back_fence, infeed]
    # back_fence:
    #   action_type: wall
    #   points: "[[-1.5, -3.0], [-1.5, 3.0]]"
    # infeed:
    #   action_type: material
    #   points: "[[0.6, 0.4], [1.4, 0.4], [1.4, 1.2], [0.6, 1.2]]"
