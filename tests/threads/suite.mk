.PHONY: threads-programs test-threads

threads-programs: $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(BUILD)/threads -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER=clang \
		-DCMAKE_C_FLAGS="-g1 -fsanitize=thread"
	$(call build,threads) gputime python_copies

# The checker's fixed addresses clash with the random ones of newer kernels, hence setarch.
test-threads: threads-programs $(VENV)/tests/requirements.txt all
	GPUTIME_PROGRAM=$(BUILD)/threads/gputime setarch -R \
		$(BIN)/pytest -o pythonpath="tests/sim tests/e2e" tests/threads
