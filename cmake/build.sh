# Sourced by dev and .ci/run.

cores=$(getconf _NPROCESSORS_ONLN)

# Large pages spare the compiler a page fault for each 4 KB of its gigabytes. Many tests run the compiler too.
with_large_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"; }

# build_targets FOLDER TARGETS...
build_targets() { with_large_pages cmake --build "$1" --parallel "$cores" --target "${@:2}"; }

# run_tests FOLDER [ctest options]
run_tests() { with_large_pages ctest --test-dir "$1" --parallel "$cores" --output-on-failure --no-tests=error "${@:2}"; }
