# The sdist and the wheels, in dist/. Each wheel is built from the sdist, and tested as built.
PACKAGING_PACKAGES := clang gcc-mingw-w64-x86-64-win32 lld ninja-build qemu-user
PACKAGING := $(BUILD)/packaging
SYSROOTS := $(PACKAGING)/sysroots
VERSION := $(shell sed -n 's/^project.gputime VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)

SDIST := dist/gputime-$(VERSION).tar.gz
# The older tag is for the pip of old systems.
linux_wheel = dist/gputime-$(VERSION)-py3-none-manylinux2014_$(1).manylinux_2_17_$(1).whl
WINDOWS_WHEEL := dist/gputime-$(VERSION)-py3-none-win_amd64.whl

.PHONY: dist packaging-tools test-wheels test-arm test-windows-wheel lint-workflow

dist: $(SDIST) $(call linux_wheel,x86_64) $(call linux_wheel,aarch64) $(WINDOWS_WHEEL)

packaging-tools: $(VENV)/packaging/requirements.txt $(SYSROOTS)/made $(PACKAGING)/arm-python/made \
	$(PACKAGING)/actionlint/made

$(SDIST): $(wildcard $(shell git ls-files --cached --others --exclude-standard)) \
		$(VENV)/packaging/requirements.txt
	$(BIN)/python -m build --quiet --no-isolation --sdist
	rm -rf $(PACKAGING)/source && mkdir -p $(PACKAGING)/source
	tar -xzf $@ -C $(PACKAGING)/source --strip-components=1

# $(1) is the build directory's name, $(2) the platform's tags, and $(3) CMake's definitions. With
# npm put out of action, uPlot can only come from the sdist.
define build_wheel
	rm -rf $(PACKAGING)/$(1)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/python -m build --quiet --no-isolation --wheel \
		--outdir dist -Cbuild-dir=$(PACKAGING)/$(1) $(addprefix -Cwheel.tags=py3-none-,$(2)) \
		-Cinstall.strip=false $(addprefix -Ccmake.define.,GPUTIME_UPLOT=EMBED NPM_PROGRAM=/bin/false \
		GPUTIME_WERROR=$(if $(CI),ON,OFF) $(3)) $(PACKAGING)/source
endef

$(call linux_wheel,x86_64): CPU = x86_64
$(call linux_wheel,aarch64): CPU = aarch64
$(call linux_wheel,x86_64) $(call linux_wheel,aarch64): $(SDIST) $(SYSROOTS)/made
	$(call build_wheel,$(CPU),manylinux2014_$(CPU) manylinux_2_17_$(CPU),SYSROOTS=$(SYSROOTS) \
		ARCHITECTURE=$(CPU) CMAKE_TOOLCHAIN_FILE=$(CURDIR)/packaging/glibc-2.17.cmake)

$(WINDOWS_WHEEL): $(SDIST)
	$(call build_wheel,windows,win_amd64,CMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/mingw-w64.cmake \
		CMAKE_EXE_LINKER_FLAGS=-s CMAKE_SHARED_LINKER_FLAGS=-s)

# Adds test programs to the directory in which a wheel was built, so that nothing compiles twice.
define add_to_build
	$(CMAKE) $(PACKAGING)/$(1) --log-level=WARNING $(2) \
		-DNVML_INCLUDE_DIR=$$(dirname $$(find $(VENV)/ -name nvml.h | head -n 1))
	$(CMAKE) --build $(PACKAGING)/$(1) -j $(JOBS) --target sim_client sim_current $(3) \
		>$(PACKAGING)/$(1).log || { cat $(PACKAGING)/$(1).log; false; }
endef

PACKAGING_TESTS = $(BIN)/pytest -o pythonpath="tests/sim tests/e2e"

test-wheels: $(call linux_wheel,x86_64) $(VENV)/tests/requirements.txt $(OLDEST_PYTHON) all
	$(call add_to_build,x86_64)
	GPUSIM_BUILD=$(PACKAGING)/x86_64/sim $(PACKAGING_TESTS) -n 2 \
		tests/wheels/test_installed.py tests/wheels/test_old_linux.py

ARM_CMOCKA := $(PACKAGING)/arm-cmocka
# These two take three quarters of the time under qemu. ARM_SKIPPED=none runs them too.
ARM_SKIPPED ?= hostile_recording_test|live_test

# Arm's Python also brings the libcrypto that the C tests load.
test-arm: $(call linux_wheel,aarch64) $(VENV)/tests/requirements.txt $(PACKAGING)/arm-python/made all
	tests/unit/get-cmocka.sh $(ARM_CMOCKA) arm64
	$(call add_to_build,aarch64,-DGPUTIME_UNIT_TESTS=ON -DCMOCKA_INCLUDE_DIR=$(ARM_CMOCKA)/usr/include \
		-DCMOCKA_LIBRARY=$(ARM_CMOCKA)/usr/lib/aarch64-linux-gnu/libcmocka.so,tests/unit/all)
	cd $(PACKAGING)/aarch64 && QEMU_SET_ENV=LD_LIBRARY_PATH=$(PACKAGING)/arm-python/lib \
		$(CTEST) -j $(JOBS) --output-on-failure -E '$(ARM_SKIPPED)'
	$(PACKAGING_TESTS) tests/wheels/test_arm.py

# Wine and its Python are those of tests/windows/suite.mk.
test-windows-wheel: $(WINDOWS_WHEEL) windows-tools $(VENV)/tests/requirements.txt all
	$(WINE) $(PACKAGING_TESTS) tests/wheels/test_windows.py

lint-workflow: $(PACKAGING)/actionlint/made
	$(PACKAGING)/actionlint/bin/actionlint .github/workflows/*.yml $(wildcard examples/*.yml)

define conda_environment
	rm -rf $(@D) && micromamba create -y -q -p $(@D) -c conda-forge $(1) && touch $@
endef

$(SYSROOTS)/made:
	$(call conda_environment,$(foreach cpu,64 aarch64,sysroot_linux-$(cpu)=2.17 \
		libgcc-devel_linux-$(cpu)=13.4))

$(PACKAGING)/arm-python/made: export CONDA_OVERRIDE_GLIBC = 2.17
$(PACKAGING)/arm-python/made:
	$(call conda_environment,--platform linux-aarch64 python=3.9)

$(PACKAGING)/actionlint/made:
	$(call conda_environment,actionlint=1.7)
