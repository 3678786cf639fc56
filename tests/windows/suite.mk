# The Windows build, with mingw-w64, and its tests under Wine.
WINDOWS_PACKAGES := gcc-mingw-w64-x86-64-win32 wine wine64 iproute2 ninja-build
WINDOWS := $(BUILD)/windows
WINDOWS_PYTHON := $(BUILD)/windows-python
WINE := tests/windows/wine.sh $(BUILD)/wine

.PHONY: windows windows-tools test-windows lint-windows

windows-tools: $(WINDOWS_PYTHON)/made

# Unoptimised, which takes a third of the time.
$(WINDOWS)/build.ninja: $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(WINDOWS) -G Ninja -DCMAKE_TOOLCHAIN_FILE=cmake/mingw-w64.cmake \
		-DCMAKE_BUILD_TYPE=None --no-warn-unused-cli

windows: $(WINDOWS)/build.ninja
	@$(CMAKE) --build $(WINDOWS) -j $(JOBS) -- --quiet

$(WINDOWS_PYTHON)/made: tests/windows/requirements.txt | $(BIN)/python
	rm -rf $(@D) && micromamba create -y -q -p $(@D) -c conda-forge --platform win-64 python=3.11
	$(BIN)/pip install -q --target $(@D)/Lib/site-packages -r $<
	touch $@

# Wine's drive Z: is the root.
test-windows: export GPUTIME_WINDOWS_BUILD = $(WINDOWS)
test-windows: export GPUTIME_WINDOWS_PYTHON = Z:$(WINDOWS_PYTHON)/python.exe
test-windows: windows windows-tools $(VENV)/tests/requirements.txt all
	GPUSIM_BUILD=Z:$(WINDOWS)/sim $(WINE) wine $$GPUTIME_WINDOWS_PYTHON -m pytest -n 3 \
		-p no:cacheprovider tests/windows/native
	$(WINE) $(BIN)/pytest -n 3 --dist loadgroup -o pythonpath="tests/sim tests/e2e" \
		tests/windows/from_linux

# Parsing every vector instruction for windows.h would take three quarters of the time. Windows
# calls a signal handler like any function, and passes numbers as handles.
WINDOWS_TIDY := --checks=-bugprone-signal-handler,-performance-no-int-to-ptr \
	$(addprefix --extra-arg=,--target=x86_64-w64-mingw32 -D__X86INTRIN_H -includeemmintrin.h)

lint-windows: lint-tools $(WINDOWS)/build.ninja
	@$(CMAKE) --build $(WINDOWS) --target build.ninja -- --quiet
	@printf '%s\n' $(filter %.c,$(WINDOWS_C_FILES)) | xargs -P $(JOBS) -n 8 $(BIN)/clang-tidy \
		--quiet -p $(WINDOWS) $(WINDOWS_TIDY) >$(WINDOWS)/clang-tidy.log 2>&1 || \
		{ grep -Ev 'Processing file|warnings? generated' $(WINDOWS)/clang-tidy.log; false; }
	$(BIN)/mypy --platform win32 --cache-dir $(WINDOWS)/mypy python
