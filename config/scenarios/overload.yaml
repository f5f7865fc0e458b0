# Gangue comes at 150% of what the arms can take, so the sorter must choose.
# Whatever is left out is as in nominal.yaml.
format_version: 1

gangue_per_second: 2.055

arms:
  arm1: {zone_start_x: 2.0, zone_end_x: 3.0}
  arm2: {zone_start_x: 3.6, zone_end_x: 4.6}
