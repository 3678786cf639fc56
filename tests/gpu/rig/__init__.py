"""What the checks and the probe share. Only `job` needs more than the standard library."""
