# The nominal feed, while each arm in turn is out of order.
# Whatever is left out is as in nominal.yaml.
format_version: 1

gangue_per_second: 0.822

arms:
  arm1:
    zone_start_x: 2.0
    zone_end_x: 3.0
    outages:
      - {kind: fault, start: 100, seconds: 80}  # it refuses picks, and says so
      - {kind: mute, start: 450, seconds: 40}   # it works on, but nothing is heard from it
  arm2:
    zone_start_x: 3.6
    zone_end_x: 4.6
    outages:
      - {kind: dead, start: 280, seconds: 80}   # it neither works nor speaks
