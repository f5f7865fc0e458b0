# The sorter's heartbeat. After 0.5 s without it, an arm drops its uncommitted picks.

uint8 STATE_DISABLED=1  # waits for the enable service
uint8 STATE_PICKING=2
uint8 STATE_FAULT=3     # no picks until the faults are gone

std_msgs/Header header
string run_id  # new each time the sorter starts
uint8 state
Finding[] faults    # each of these stops picking
Finding[] warnings  # picking goes on

float64 belt_travel  # at the header's stamp, in metres
float64 belt_speed

# The stretch of x that the camera sees. Both are zero without a calibration.
float64 view_start_x
float64 view_end_x

ArmSummary[] arms

# Since the sorter started.
uint64 frames
uint64 picks
uint64 cancels
OutcomeCount[] outcomes
