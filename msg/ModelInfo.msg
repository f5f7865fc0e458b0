# The model behind the detections topic.

std_msgs/Header header
string name
string architecture
string training_source  # in words
bool simulation_only    # it has never seen a real belt
