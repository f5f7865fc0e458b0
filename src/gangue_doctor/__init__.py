"""What is wrong with the install or a live cell, and the cure."""
