# Sourced by dev and .ci/run.

cores=$(getconf _NPROCESSORS_ONLN)

# build_targets FOLDER TARGETS...: large pages spare the compiler a page fault for each 4 KB of its gigabytes.
build_targets() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 cmake --build "$1" --parallel "$cores" --target "${@:2}"; }

# run_tests FOLDER [ctest options]
run_tests() { ctest --test-dir "$1" --parallel "$cores" --output-on-failure --no-tests=error "${@:2}"; }
