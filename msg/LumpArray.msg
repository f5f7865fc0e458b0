# Every tracked lump, where it is at the header's stamp.

std_msgs/Header header
float64 belt_travel  # at the header's stamp, in metres
Lump[] lumps
