# The reference cell, fed at 60% of what its arms can take.
# Copy this file to describe your own plant, and run it with: gangue simulate --scenario FILE
# Units are SI. Only gangue_per_second and each arm's zone are required.
format_version: 1

seconds: 600
gangue_per_second: 0.822  # lumps, while the belt runs; coal comes with it by gangue_share

belt:
  width: 1.0
  speed: 0.6

lumps:
  gangue_share: 0.25   # by count
  median_length: 0.13  # the longest axis is log-normal
  length_sigma: 0.35
  min_length: 0.05
  max_length: 0.3
  gangue_density: 2400
  coal_density: 1400

camera:  # it hangs above x = 0
  elevation: 1.5
  width: 1280
  height: 720
  rate: 30

encoder:
  rate: 100
  scale: 0.1  # metres of belt for one unit of the reading: radians of a 0.1 m wheel

detections:  # the mistakes of the synthetic detector, for each box of each frame
  noise: 2  # pixels
  missed: 0.05
  wrong_class: 0.05
  latency: 0.05

arms:
  arm1:
    zone_start_x: 2.0
    zone_end_x: 3.0
    zone_min_y: -0.5
    zone_max_y: 0.5
    chute_y: 0.7
    speed: 2.5
    acceleration: 10
    grasp_duration: 0.25
    release_duration: 0.15
    payload: 30
    max_opening: 0.32
    finger_thickness: 0.02
    finger_width: 0.06
  arm2:  # what is left out is as shown for arm1
    zone_start_x: 3.6
    zone_end_x: 4.6

# The sorter is told the encoder's scale, the densities and the arms. Change its other settings here.
sorter:
  planning:
    policy: lookahead
