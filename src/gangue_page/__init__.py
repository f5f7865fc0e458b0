"""The operator's page: a process that only listens to the cell, and shows it in a browser."""
