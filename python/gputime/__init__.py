"""`time` for GPUs. The `gputime` command is a native program that is installed with this package."""
