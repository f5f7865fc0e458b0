"""The detectors' networks, in PyTorch. Running a deployed model needs none of this."""
