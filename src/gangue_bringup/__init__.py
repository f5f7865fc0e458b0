"""What to start and how: the one description behind the launch file and `gangue run`."""
