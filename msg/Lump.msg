# One tracked lump. SI units, in the belt frame.

string id
string class_name
float64 confidence          # that the lump is of that class, 0 to 1
geometry_msgs/Pose pose     # the lump's centre; x is along its length
geometry_msgs/Vector3 size  # along the pose's axes
float64 mass                # estimated from the size
string arm                  # the arm that has a pick for it, or empty
bool committed              # that pick can no longer be revised
string reason               # why it has no pick, or empty
