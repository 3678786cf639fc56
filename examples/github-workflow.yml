# Runs a short training on a GPU runner, and compares each pull request with main's last recording.
# Copy it to .github/workflows/, and change the command and the limits. The results appear on the
# run's summary page.
name: GPU check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  train:
    # A fork's code should not run on your own machine.
    if: github.event_name == 'push' || !github.event.pull_request.head.repo.fork
    # Times can be compared only on the same kind of GPU.
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the requirements, with gputime among them
        run: pip install -r requirements.txt

      # A failed job keeps its own status, and otherwise a failed gate gives 3.
      - name: Train
        run: |
          gputime -o new.gputime --markdown "$GITHUB_STEP_SUMMARY" \
            --fail-if 'peak_single_gpu_memory_bytes>20GiB' \
            python train.py --max-steps 200

      # A pull request can read the caches of the branch that it is aimed at.
      - name: Fetch main's recording
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v4
        with:
          path: main.gputime
          key: gputime-main-${{ github.event.pull_request.base.sha }}
          restore-keys: gputime-main-
      - name: Compare with main
        if: github.event_name == 'pull_request'
        run: |
          if [ ! -e main.gputime ]; then
            echo "::warning::Nothing was compared: main has no recording until its next push."
            exit 0
          fi
          gputime compare main.gputime new.gputime \
            --markdown "$GITHUB_STEP_SUMMARY" --html comparison.html \
            --fail-if 'steps.median_s>+10%' --fail-if 'peak_single_gpu_memory_bytes>+5%'

      - name: Make this the recording of main
        if: github.event_name == 'push'
        run: cp new.gputime main.gputime
      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: main.gputime
          key: gputime-main-${{ github.sha }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gputime
          path: |
            new.gputime
            comparison.html
