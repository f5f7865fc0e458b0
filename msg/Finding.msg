# Something wrong with the cell.

string code     # stable, for programs
string message  # the cause and the cure, for people
