#!/usr/bin/env bash
# Complete the ROS 2 wheels in the active virtual environment: repair their CMake files, and add
# the stand-ins. Arguments name the interface packages to build; the default is all of them.
set -euo pipefail
tool_directory=$(dirname "$(realpath "$0")")

site_packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$tool_directory/stand_ins" >"$site_packages/portable_ros_stand_ins.pth"

# The wheels' CMake files name the include directories of the machine that built them.
python_include=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
numpy_include=$(python3 -c 'import numpy; print(numpy.get_include())')
find "$VIRTUAL_ENV/share" -name '*Export.cmake' -exec sed -i -E \
    -e "s|/opt/python/[^;\"]*/numpy/_?core/include|$numpy_include|g" \
    -e "s|/opt/python/[^;\"]*/include/python3[^;\"]*|$python_include|g" {} +

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT
cd "$tool_directory/interfaces"
(($#)) || set -- */
for package in "$@"; do
    {
        cmake -S "$package" -B "$build_directory/$package" -DBUILD_TESTING=OFF \
            -DCMAKE_INSTALL_PREFIX="$VIRTUAL_ENV" -DPython3_EXECUTABLE="$VIRTUAL_ENV/bin/python3" &&
            cmake --build "$build_directory/$package" --target install --parallel "$(nproc)"
    } >"$build_directory/log" 2>&1 || { cat "$build_directory/log" >&2; exit 1; }
done
