# An order to one arm: take this lump off the belt, or leave it after all.
# SI units. Positions are in the belt frame: x along the flow, z up, z = 0 on the belt.

uint8 ACTION_PICK=1
uint8 ACTION_CANCEL=2

std_msgs/Header header  # when this revision was issued
string id               # never reused, even after a restart
uint32 revision         # counts from 1; the highest revision of an id replaces the others
uint8 action
string lump_id          # the lump's id on the lumps topic and in the ledger

# Where to grasp. z is the grasp height, and the jaws close along the pose's y axis.
geometry_msgs/Pose pose
# When the lump reaches that pose, if the belt keeps its speed.
builtin_interfaces/Time grasp_time
# After this time the pick is no longer revised, only cancelled.
builtin_interfaces/Time commit_time
# The window: the stretch of x in which this arm may grasp. Past its end, drop the pick.
float64 window_start_x
float64 window_end_x

# The lump is at the pose when the belt's travel is belt_travel. At any other moment,
#   x = pose.position.x + (travel now - belt_travel)
# cell_status carries the travel now.
float64 belt_travel
float64 belt_speed
# The encoder's reading at belt_travel, before any counter wrap. NaN without an encoder.
float64 encoder_position

geometry_msgs/Vector3 size  # along the pose's axes
float64 gripper_opening
float64 mass                # estimated from the size
string class_name
float64 confidence          # that the lump is of that class, 0 to 1
