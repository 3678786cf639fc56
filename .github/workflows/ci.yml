# Tests the code and builds the packages. Nothing is published: they stay with the run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests use Debian's packages, and make namespaces.
    container:
      image: python:3.11-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Prepare the container
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends cmake ninja-build
      - run: .ci/run
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  # A real processor, for what qemu cannot show: the order of writes to the probes' rings.
  arm:
    needs: linux
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Run the wheel
        run: |
          pip install --no-index dist/*aarch64.whl
          gputime python -c "import gputime; gputime.mark('here')"
          gputime show --json | jq --exit-status '.marks[0].name == "here"'
      - run: sudo apt-get update -qq && sudo apt-get install -qq -y clang libclang-rt-dev
      - run: make all test-sanitized
      - name: Test the probes, without PyTorch
        run: |
          build/venv/bin/pip install nvidia-nvtx playwright psutil pytest
          GPUSIM_BUILD=build/release/sim build/venv/bin/pytest tests/e2e/test_{c_api,channel}.py \
            -k "not trainer_behind_a_launcher"

  # Real Windows, for the wheel that mingw-w64 has built.
  windows-wheel:
    needs: linux
    runs-on: windows-2022
    timeout-minutes: 15
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.9"
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Run the wheel
        run: |
          pip install --no-index dist/*win_amd64.whl
          status=0
          gputime python -c "import gputime; gputime.mark('here'); exit(3)" || status=$?
          test "$status" = 3
          gputime show --json | jq --exit-status '.marks[0].name == "here"'

  windows-msvc:
    runs-on: windows-2022
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install from the source, with MSVC
        run: |
          pip install --verbose -Cbuild-dir=build/msvc -Ccmake.define.GPUTIME_UPLOT=EMBED .
          gputime python -c "import gputime; gputime.mark('here')"
          gputime show --json | jq --exit-status '.marks[0].name == "here"'
      - name: Build the stand-in driver, with GCC
        run: |
          pip install ninja -r tests/windows/requirements.txt
          pip install --target build/headers -r tests/sim/requirements.txt
          cmake -S tests/windows -B build/stand-in -G Ninja -DCMAKE_C_COMPILER=gcc \
            -DNVML_INCLUDE_DIR="$GITHUB_WORKSPACE/build/headers/nvidia/cu13/include"
          cmake --build build/stand-in
      - name: Run the tests that Wine runs
        run: python -m pytest -n 2 tests/windows/native
        env:
          GPUTIME_WINDOWS_BUILD: ${{ github.workspace }}/build/msvc
          GPUSIM_BUILD: ${{ github.workspace }}/build/stand-in/sim
