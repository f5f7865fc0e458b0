"""From pictures of a printed board to the calibration file. The fits know no ROS."""
