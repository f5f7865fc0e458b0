# The lumps that have ended in one way since the sorter started.

string class_name
string outcome
string reason
uint64 count
float64 mass  # estimated, in kilograms
