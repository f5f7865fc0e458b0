"""From pictures of a printed board to the calibration file. Only `live` knows ROS."""
