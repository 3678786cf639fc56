# The manual's tests, and the commands that write its generated parts.
MANUAL_PYTHON = PYTHONPATH=tests/sim:tests/e2e:tests/gallery $(BIN)/python

.PHONY: test-manual reference manual pictures

test-manual: $(VENV)/tests/requirements.txt all
	$(BIN)/pytest -n 3 -o pythonpath="tests/sim tests/e2e tests/gallery" tests/manual

reference: $(VENV)/tests/requirements.txt all
	$(MANUAL_PYTHON) tests/manual/reference.py

manual: reference
	$(MANUAL_PYTHON) tests/manual/rewrite.py

pictures: $(VENV)/tests/requirements.txt all
	$(MANUAL_PYTHON) tests/manual/pictures.py
