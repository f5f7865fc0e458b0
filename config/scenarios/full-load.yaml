# Gangue comes at the rate that the two arms sustain on an endless supply. It comes at random,
# so they are sometimes idle and sometimes swamped.
# Whatever is left out is as in nominal.yaml.
format_version: 1

gangue_per_second: 1.37

arms:
  arm1: {zone_start_x: 2.0, zone_end_x: 3.0}
  arm2: {zone_start_x: 3.6, zone_end_x: 4.6}
