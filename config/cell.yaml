# A cell with one camera and two arms. Copy this file, put in your own values, and start with
#   ros2 launch gangue bringup.launch.py params_file:=cell.yaml
# Units are SI. Paths are relative to this file. docs/parameters.md lists every parameter.

/**/perception:
  ros__parameters:
    # An .onnx file from 'gangue export'. The shipped 'belt' has seen only simulation.
    model: belt
    # For a 16-bit camera, the bits that it uses.
    # bit_depth: 12

/**/sorting:
  ros__parameters:
    # Until this names a file, the cell detects but does not pick. See docs/calibration.md.
    calibration: ""

    # To let a model that has seen only simulation drive the arms, name it here.
    # allowed_simulation_models: [belt]

    # 'gangue calibrate' puts the encoder's joint and scale in the calibration. To set them here:
    # encoder:
    #   joint: belt  # its name in belt/joint_states
    #   scale: 1.0   # metres of belt for each unit of its position
    # For a belt without an encoder:
    # encoder:
    #   source: configured_speed
    #   configured_speed: 0.6

    planning:
      # Raise this to throw away less coal and leave more gangue in.
      coal_loss_weight: 3.0

    # Each arm gets its picks on arms/NAME/pick. x runs along the flow, and y to its left.
    arms:
      arm1:
        zone_start_x: 2.0
        zone_end_x: 3.0
        zone_min_y: -0.5
        zone_max_y: 0.5
        chute_y: 0.7
        speed: 2.5
        acceleration: 10.0
        grasp_duration: 0.25
        release_duration: 0.15
        payload: 30.0
        max_opening: 0.32
        # False for a controller that sends no status and no results.
        feedback: true
      arm2:
        zone_start_x: 3.6
        zone_end_x: 4.6
