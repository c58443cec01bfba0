# Sourced by dev and .ci/run.

# Installs those of the given Debian packages that are missing. Without apt it does nothing, and CMake fetches the
# libraries instead.
apt_install() {
  command -v apt-get >/dev/null || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing with apt: ${missing[*]}" >&2
  "${apt[@]}" update >&2 || echo "apt could not update its lists, and will try those it has." >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

build_packages=(g++ cmake ninja-build ccache libxsimd-dev libboost-dev libeigen3-dev catch2 libbenchmark-dev
  zlib1g-dev nlohmann-json3-dev libdlpack-dev libprotozero-dev)
