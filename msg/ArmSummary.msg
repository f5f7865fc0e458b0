# One arm as the sorter sees it. Metres, in the belt frame.

string name
bool available  # it is given picks
string reason   # why it is not, or empty
float64 zone_start_x
float64 zone_end_x
uint32 open_picks
