# An arm's report on one pick, sent as soon as it is known.

uint8 OUTCOME_SUCCEEDED=1  # the lump is off the belt
uint8 OUTCOME_FAILED=2     # the arm tried, and the lump is still on the belt
uint8 OUTCOME_REFUSED=3    # the arm did not try

std_msgs/Header header
string id        # the PickTarget's id
uint32 revision  # the revision that the arm acted on
uint8 outcome
string reason    # free text, for people
