# What is behind the detections topic. Latched, and sent again when the image's size changes.

std_msgs/Header header
string model
string architecture
string training_source  # in words
bool simulation_only    # the model has never seen a real belt

# The size of the images that the boxes refer to. Zero until the first frame.
uint32 image_width
uint32 image_height
