"""`time` for GPUs. The `gputime` command is a native program, installed with this package."""
