name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: make lint test
      - run: .venv/bin/splicelib verify

  gpu:
    # Set the repository variable GPU_RUNNER to the label of a runner with an NVIDIA card.
    if: vars.GPU_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 45
    env:
      SPLICELIB_REQUIRE_CUDA: "1" # any use of torch on the CPU is then an error
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: papermill
        run: make reproduce
      - name: pytest and nbval
        run: make test
