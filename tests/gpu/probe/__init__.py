"""Times NVML's calls, and asks the driver what its documentation leaves open."""
