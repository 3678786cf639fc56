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
C_FILES = $(shell find include lib src tests bench -name '*.[ch]')
# These need another compiler, and `make lint-windows` tidies them.
WINDOWS_C_FILES = $(filter src/os/windows/% lib/windows% tests/windows/%,$(C_FILES))

# Warnings are errors in CI only, so that a newer compiler never stops a user's build.
CONFIGURE = $(CMAKE) -S . --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
	-DGPUTIME_WERROR=$(if $(CI),ON,OFF) -DGPUTIME_UPLOT=$(if $(CI),EMBED,AUTO) \
	-DCMAKE_PREFIX_PATH=$(BUILD)/cmocka/usr \
	-DNVML_INCLUDE_DIR=$(dir $(shell find $(VENV)/ -name nvml.h | head -n 1))

export GPUTIME_PROGRAM := $(BUILD)/release/gputime
export GPUSIM_BUILD := $(BUILD)/release/sim
export AWS_EC2_METADATA_DISABLED := true
# Without bytecode, each of the tests' many imports of PyTorch takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all demo test test-gallery test-sanitized fuzz lint lint-c lint-scripts format bench \
	test-tools lint-tools clean

all: $(VENV)/tests/sim/requirements.txt
	@$(CONFIGURE) -B $(BUILD)/release
	@$(CMAKE) --build $(BUILD)/release -j $(JOBS) -- --no-print-directory -s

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
			$(GPUTIME_PROGRAM) $(PYTHON) examples/simulated_job.py; \
	fi

test-tools: $(VENV)/tests/requirements.txt $(OLDEST_PYTHON) fleet-tools
lint-tools: $(VENV)/.ci/requirements.txt

test: test-tools cmocka all
	$(call unit_tests,release)
	$(BIN)/pytest -n 4 --dist loadgroup

# More workers than cores, since the programs mostly wait.
test-gallery: $(VENV)/tests/requirements.txt all
	$(BIN)/pytest -n 6 -o pythonpath="tests/sim tests/e2e" tests/gallery

test-sanitized: cmocka all
	$(call unit_tests,sanitized,-DGPUTIME_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug)

define unit_tests
	$(CONFIGURE) -B $(BUILD)/$(1) -DGPUTIME_UNIT_TESTS=ON $(2)
	$(CMAKE) --build $(BUILD)/$(1) -j $(JOBS) -- --no-print-directory -s
	cd $(BUILD)/$(1) && $(CTEST) -j $(JOBS) --output-on-failure
endef

# The seed and the counts make a run repeatable. FUZZ=-max_total_time=3600 searches for longer.
FUZZ ?= -seed=1 -runs=$(FUZZ_RUNS)
fuzz-request: FUZZ_RUNS = 300000
fuzz-request: FUZZ_SIZE = 40000
fuzz-cloud: FUZZ_RUNS = 50000
fuzz-cloud: FUZZ_SIZE = 2000
fuzz-import: FUZZ_RUNS = 10000
fuzz-import: FUZZ_SIZE = 2000
FUZZ_CC = clang -std=c11 -g -O1 -D_GNU_SOURCE -DGPUTIME_VERSION='"0"' -Isrc -ffunction-sections \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZED = $(patsubst %.c,$(BUILD)/fuzz/%.o,$(shell find $(addprefix src/,base os/posix model net record \
	export/aws export/otlp/message.c) -name '*.c'))

fuzz:
	@$(MAKE) --no-print-directory -j $(JOBS) -O fuzz-request fuzz-cloud fuzz-import

$(FUZZED): $(BUILD)/fuzz/%.o: %.c $(filter src/%.h,$(C_FILES))
	@mkdir -p $(@D) && $(FUZZ_CC) -c $< -o $@

fuzz-%: $(FUZZED)
	@rm -rf $(BUILD)/fuzz/$*_corpus && mkdir $(BUILD)/fuzz/$*_corpus
	@$(FUZZ_CC) -Wl,--gc-sections -o $(BUILD)/fuzz/$* tests/fuzz/$*_fuzz.c $^
	$(BUILD)/fuzz/$* $(FUZZ) -max_len=$(FUZZ_SIZE) -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/$*_corpus tests/fuzz/$*_seeds

lint: lint-c lint-scripts

lint-c: lint-tools cmocka all
	$(CONFIGURE) -B $(BUILD)/release -DGPUTIME_UNIT_TESTS=ON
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

bench: $(VENV)/tests/requirements.txt all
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
