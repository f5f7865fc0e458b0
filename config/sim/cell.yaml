# The simulator's reference cell, for replaying recordings of it:
#   gangue replay BAG --params-file config/sim/cell.yaml

/**/sorting:
  ros__parameters:
    calibration: calibration.yaml
    encoder:
      scale: 0.1  # the wheel's radius, since it reads radians
    arms:
      arm1: {zone_start_x: 2.0, zone_end_x: 3.0}
      arm2: {zone_start_x: 3.6, zone_end_x: 4.6}
