# Kills, bad drivers, stalled disks, odd clocks and other users. See docs/reference/running.md.
FAULTS_PACKAGES := bindfs
FAULTS_CC = $(CC) -std=c11 -O2 -Wall -Wextra $(if $(CI),-Werror)
FAULTS_PYTEST = $(BIN)/pytest -o pythonpath="tests/sim tests/e2e" tests/faults

.PHONY: test-faults soak faults-tools

faults-tools: $(VENV)/tests/requirements.txt all
	@mkdir -p $(BUILD)/release/faults
	@$(FAULTS_CC) -shared -fPIC -o $(BUILD)/release/faults/clocks.so tests/faults/clocks.c -ldl
	@$(FAULTS_CC) -o $(BUILD)/release/faults/trainer tests/faults/trainer.c \
		-L$(BUILD)/release/lib -lgputime -L$(GPUSIM_BUILD) -lgpusim \
		-Wl,-rpath,$(BUILD)/release/lib:$(GPUSIM_BUILD)

# More workers than cores, since the trials mostly wait.
test-faults: faults-tools
	$(FAULTS_PYTEST) -n 6 --dist worksteal

soak: faults-tools
	$(FAULTS_PYTEST) -n 6 --dist worksteal --soak -rP
