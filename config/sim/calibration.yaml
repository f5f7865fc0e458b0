# The reference camera of the simulated cell. A real camera needs a calibration of its own.
format_version: 1

intrinsics:
  width: 1280
  height: 720
  fx: 901.32332
  fy: 901.32332
  cx: 639.5
  cy: 359.5
  distortion_model: plumb_bob
  distortion: [-0.1, 0.02, 0.0, 0.0, 0.0]

camera_pose:  # the optical frame in the belt frame, in metres and radians
  x: 0.0
  y: 0.0
  z: 1.5
  roll: -3.12659265
  pitch: -0.05
  yaw: 0.01
