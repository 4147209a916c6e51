"""For `pip install`, which reads pyproject.toml. colcon builds from CMakeLists.txt instead."""

from setuptools import setup

setup()
