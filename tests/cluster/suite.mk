# Debian's Slurm and torchrun on two nodes, which are namespaces with no way out. It needs root.
CLUSTER_PACKAGES := slurmctld slurmd slurm-client iproute2

.PHONY: test-cluster

# More workers than cores, since the jobs mostly wait. Each worker has a cluster of its own.
test-cluster: $(VENV)/tests/requirements.txt all
	$(BIN)/pytest -n 3 -o pythonpath="tests/sim tests/e2e" tests/cluster
