# Each target sets up what it needs under build/. It takes a C compiler and Python 3.11 or later.
PYTHON ?= python3
BUILD := $(CURDIR)/build
VENV := $(BUILD)/venv
BIN := $(VENV)/bin
CMAKE := $(or $(shell command -v cmake),$(BIN)/cmake)
CTEST := $(dir $(CMAKE))ctest
WEB_TOOLS := web/node_modules/.package-lock.json
OLDEST_PYTHON := $(if $(shell command -v micromamba),$(BUILD)/python3.9/bin/python)
JOBS := $(shell getconf _NPROCESSORS_ONLN)
C_FILES = $(shell find cmake include lib src tests bench -name '*.[ch]')
# These need another compiler, and `make lint-windows` tidies them.
WINDOWS_C_FILES = $(filter src/os/windows/% lib/windows% tests/windows/%,$(C_FILES))

# Warnings are errors in CI only, so that a newer compiler never stops a user's build.
CONFIGURE = $(CMAKE) -S . -G "Unix Makefiles" --log-level=WARNING \
	-DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
	-DGPUTIME_WERROR=$(if $(CI),ON,OFF) -DGPUTIME_UPLOT=$(if $(CI),EMBED,AUTO) \
	-DCMAKE_PREFIX_PATH=$(BUILD)/cmocka/usr \
	-DNVML_INCLUDE_DIR=$(dir $(shell find $(VENV)/ -name nvml.h | head -n 1))

export GPUTIME_PROGRAM := $(BUILD)/release/gputime
export GPUSIM_BUILD := $(BUILD)/release/sim
export AWS_EC2_METADATA_DISABLED := true
# Without bytecode, each of the tests' many imports of PyTorch takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all demo test test-gallery test-sanitized fuzz lint lint-c lint-scripts format bench \
	test-tools lint-tools web-tools debian-packages unit-programs sanitized-programs clean

all: $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(BUILD)/release
	$(call build,release)

demo: all
	@if $(GPUTIME_PROGRAM) doctor --json | grep -q '"id": "gpu"'; then \
		$(MAKE) --no-print-directory $(VENV)/examples/requirements.txt && \
		printf '\nOn the real GPU:\n\n' && \
		$(GPUTIME_PROGRAM) $(BIN)/python examples/vae.py; \
	else \
		printf '\nNo GPU here, so this runs on the stand-in library; its GPU is simulated:\n\n' && \
		export PYTHONPATH=tests/sim GPUTIME_DIR=$(BUILD)/demo && \
		env $$($(BIN)/python -c 'import gpusim; sim = gpusim.Sim("$(BUILD)/demo"); \
			print(*(f"{name}={value}" for name, value in sim.env.items()))') \
			$(GPUTIME_PROGRAM) $(PYTHON) examples/simulated_job.py && \
		printf '\nThis run is kept apart from real ones. For its charts:\n  %s\n' \
			'GPUTIME_DIR=build/demo build/release/gputime report'; \
	fi

test-tools: $(VENV)/tests/requirements.txt $(OLDEST_PYTHON) fleet-tools
lint-tools: $(VENV)/.ci/requirements.txt
web-tools: $(WEB_TOOLS)

# Each suite names its own in a variable that ends like this one.
TEST_PACKAGES := chromium fonts-liberation pkg-config clang libclang-rt-dev openssh-client \
	openssh-server
debian-packages:
	@echo $(sort $(foreach name,$(filter %_PACKAGES,$(.VARIABLES)), \
		$(if $(filter file,$(origin $(name))),$($(name)))))

test: test-tools unit-programs
	$(call unit_tests,release)
	$(BIN)/pytest -n 4 --dist loadgroup

# More workers than cores, since the programs mostly wait.
test-gallery: $(VENV)/tests/requirements.txt all
	$(BIN)/pytest -n 6 -o pythonpath="tests/sim tests/e2e" tests/gallery

unit-programs: cmocka $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(BUILD)/release -DGPUTIME_UNIT_TESTS=ON
	$(call build,release)

# One build serves the unit tests and the fuzzers.
sanitized-programs: cmocka $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(BUILD)/checked -DGPUTIME_UNIT_TESTS=ON -DGPUTIME_SANITIZE=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang \
		-DCMAKE_C_FLAGS="$(FUZZ_OPTIMIZATION) -fsanitize=fuzzer-no-link \
			-fsanitize-ignorelist=$(CURDIR)/tests/fuzz/null_plus_zero.txt"
	$(call build,checked/tests/unit)

test-sanitized: sanitized-programs
	$(call unit_tests,checked)

build = @$(MAKE) -C $(BUILD)/$(1) -j $(JOBS) --no-print-directory -s
unit_tests = cd $(BUILD)/$(1) && $(CTEST) -j $(JOBS) --output-on-failure

# The seed and the counts make a run repeatable. FUZZ=-max_total_time=600 searches for longer.
FUZZ ?= -seed=1 -runs=$(FUZZ_RUNS)
FUZZ_OPTIMIZATION = $(if $(filter file,$(origin FUZZ)),-O0,-O1)
FUZZ_SEEDS = tests/fuzz/$*_seeds
FUZZ_SIZE = 2000
FUZZERS = $(patsubst tests/fuzz/%_fuzz.c,fuzz-%,$(wildcard tests/fuzz/*_fuzz.c))
fuzz-request fuzz-cloud fuzz-json: FUZZ_RUNS = 50000
fuzz-import fuzz-trace fuzz-channel fuzz-redact fuzz-hosts: FUZZ_RUNS = 3000
fuzz-recording: FUZZ_RUNS = 300
fuzz-recording: FUZZ_SEEDS = tests/e2e/recordings
fuzz-request fuzz-recording: FUZZ_SIZE = 40000

fuzz: sanitized-programs
	@$(MAKE) --no-print-directory -j $(JOBS) -O -o sanitized-programs $(FUZZERS)

fuzz-%: sanitized-programs
	@rm -rf $(BUILD)/fuzz/$*_corpus && mkdir -p $(BUILD)/fuzz/$*_corpus
	@$(BUILD)/checked/tests/unit/fuzz/$*_fuzz $(FUZZ) -max_len=$(FUZZ_SIZE) -timeout=120 \
		-artifact_prefix=$(BUILD)/fuzz/$*- $(BUILD)/fuzz/$*_corpus $(FUZZ_SEEDS) \
		>$(BUILD)/fuzz/$*.log 2>&1 || { tail -n 60 $(BUILD)/fuzz/$*.log; false; }
	@echo "$*: $$(tail -n 1 $(BUILD)/fuzz/$*.log)"

lint: lint-c lint-scripts

lint-c: lint-tools unit-programs
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(filter-out $(WINDOWS_C_FILES),$(C_FILES))) | \
		xargs -P $(JOBS) -n 8 $(BIN)/clang-tidy --quiet \
		-p $(BUILD)/release >$(BUILD)/clang-tidy.log 2>&1 || \
		{ grep -Ev 'Processing file|warnings? generated' $(BUILD)/clang-tidy.log; false; }

lint-scripts: $(WEB_TOOLS) lint-tools $(VENV)/tests/requirements.txt
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	cd web && npm run -s lint

format: $(WEB_TOOLS) lint-tools
	$(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff format
	cd web && npm run -s format

$(BUILD)/hta/requirements.txt: bench/hta-requirements.txt
	$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install -q --no-deps -r $< && cp $< $@

bench: $(VENV)/tests/requirements.txt $(BUILD)/hta/requirements.txt all
	PYTHONPATH=tests/sim:tests/e2e $(BIN)/python bench/run.py $(ONLY)

clean:
	rm -rf $(BUILD) web/node_modules web/vendor

# The suites for other platforms, each with its own tools.
include $(wildcard tests/*/suite.mk packaging/suite.mk)

.PHONY: cmocka fleet-tools
fleet-tools:
	PYTHON=$(PYTHON) tests/e2e/get-fleet-tools.sh $(BUILD)/fleet

cmocka:
	tests/unit/get-cmocka.sh $(BUILD)/cmocka

$(WEB_TOOLS): web/package-lock.json
	cd web && npm ci --no-audit --no-fund --loglevel=error

$(BUILD)/python3.9/bin/python:
	micromamba create -y -q -p $(BUILD)/python3.9 -c conda-forge python=3.9 pytorch-cpu=2.5.1

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(if $(shell command -v cmake),,$(BIN)/pip install -q cmake)

# A copy of each requirements file marks it as installed.
$(VENV)/%requirements.txt: %requirements.txt | $(BIN)/python
	$(BIN)/pip install -q --no-compile -r $<
	mkdir -p $(@D) && cp $< $@
