# The nominal feed on a belt that stops, crawls and runs back, with lumps in every zone.
# Whatever is left out is as in nominal.yaml.
format_version: 1

gangue_per_second: 0.822

belt:
  acceleration: 0.5
  cycle:  # each speed is held, and then ramps to the next; the list repeats
    - {seconds: 21, speed_factor: 1}
    - {seconds: 5, speed_factor: 0}
    - {seconds: 13, speed_factor: 1}
    - {seconds: 6, speed_factor: 0.5}
    - {seconds: 17, speed_factor: 1}
    - {seconds: 0.5, speed_factor: 0}
    - {seconds: 11, speed_factor: 1}
    - {seconds: 8, speed_factor: 0}
    - {seconds: 1, speed_factor: -0.3}

arms:
  arm1: {zone_start_x: 2.0, zone_end_x: 3.0}
  arm2: {zone_start_x: 3.6, zone_end_x: 4.6}
