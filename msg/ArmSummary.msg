# One arm as the sorter sees it. Metres, in the belt frame.

string name
bool available  # it is given picks
string reason   # why it is not, or empty
float64 zone_start_x
float64 zone_end_x
float64 zone_min_y
float64 zone_max_y
uint32 open_picks
