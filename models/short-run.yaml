# The shipped networks of the papers saw each frame only a few times. Such a run cannot overfit,
# so it augments lightly, and small crops give it more lumps and more steps for its time.
crop: 128
batch: 16
validations: 4
validation_frames: 60
augmentation:
  scale: 1.2
  mosaic: 0
  brightness: 1.3
  contrast: 1.15
  colour: 0.2
  sharpness: 0
  noise: 0
