# Not yet run on GitHub: this file has only been checked with actionlint.
name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Keep the downloaded logs
        uses: actions/cache@v4
        with:
          path: data/raw
          key: logs-${{ hashFiles('dcoral/logs/sources/checksums.txt') }}
      - run: sudo apt-get install --no-install-recommends texlive-latex-base texlive-latex-recommended
      - run: make env
      # Without the logs, the tests that need them would be skipped, and the run would pass.
      - run: .venv/bin/dcoral fetch
      - run: make lint
      # With CI set, a test fails where it lacks Slurm or the sample files. This runner has neither.
      - run: env --unset=CI make test
      - run: make docs
