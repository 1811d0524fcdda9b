# Runs each stage of .ci/run as a job of its own. A stage installs what it needs.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      stages: ${{ steps.list.outputs.stages }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          stages=$(printf '%s\n' .ci/[0-9][0-9]-*.sh | jq -Rnc '[inputs | .[7:-3]]')
          echo "stages=$stages" >>"$GITHUB_OUTPUT"

  stage:
    name: ${{ matrix.stage }}
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        stage: ${{ fromJSON(needs.list.outputs.stages) }}
    container:
      image: debian:12
      # xvfb-run and Wine leave orphans to reap, MPI talks through shared memory, and the sanitizers
      # make system calls that Docker's default profile refuses.
      options: --init --shm-size=1g --security-opt seccomp=unconfined
    steps:
      # With git at hand the checkout is a repository, which the rock stage installs from.
      - name: Install git
        run: apt-get update -qq && apt-get install -qq --no-install-recommends git ca-certificates bzip2 curl
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run ${{ matrix.stage }}
