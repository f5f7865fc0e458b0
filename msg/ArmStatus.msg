# An arm's heartbeat. Send it at 10 Hz or more.

uint8 STATE_READY=1
uint8 STATE_BUSY=2
uint8 STATE_FAULT=3  # takes no picks

std_msgs/Header header
uint8 state
string pick_id  # the pick in hand, or empty
string message  # free text, for people
