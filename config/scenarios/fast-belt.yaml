# The nominal feed on a fast belt, under a slow camera: a lump moves 150 mm between frames.
# Whatever is left out is as in nominal.yaml.
format_version: 1

gangue_per_second: 0.822

belt:
  speed: 1.5

camera:
  rate: 10

arms:
  arm1: {zone_start_x: 2.0, zone_end_x: 3.0}
  arm2: {zone_start_x: 3.6, zone_end_x: 4.6}
