# This workflow has not yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ros:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, lyrical]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the dependencies of package.xml
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src --rosdistro "$ROS_DISTRO" -y
      - name: Test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          ./run exec python3 -m pytest

  # The linters and mypy run once, here: their results vary with NumPy's and OpenCV's stubs.
  portable:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:13
      options: --shm-size=1g
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y ca-certificates
      - run: .ci/run
