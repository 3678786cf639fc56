.PHONY: pin-names

# Only adds: a name that has been released stays in the list.
pin-names: $(VENV)/tests/requirements.txt all
	PYTHONPATH=tests/sim $(BIN)/python tests/e2e/public_names.py
