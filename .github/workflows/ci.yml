# Tests the code and builds the packages. Nothing is published: they stay with the run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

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
      - run: make test-sanitized
      - name: Test the probes
        run: |
          build/venv/bin/pip install nvidia-nvtx playwright psutil pytest
          GPUSIM_BUILD=build/release/sim build/venv/bin/pytest tests/e2e/test_{c_api,channel}.py

  windows-msvc:
    runs-on: windows-2022
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build with MSVC
        run: pip install --verbose -Ccmake.define.GPUTIME_UPLOT=EMBED .
      - name: Record a job
        run: |
          status=0
          gputime python -c "import gputime; gputime.mark('here'); exit(3)" || status=$?
          test "$status" = 3
          gputime show --json | jq --exit-status '.exit_code == 3 and .marks[0].name == "here"'
          gputime report -o report.html
      - name: Open a recording from Linux
        run: gputime show --json tests/e2e/recordings/format-1.gputime | jq --exit-status .complete
