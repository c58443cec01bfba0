# Sourced by dev and .ci/run.

# conda_install PREFIX PACKAGES...: makes the folder PREFIX with conda-forge's packages, unless it is there.
conda_install() {
  [[ -d $1/conda-meta ]] && return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing. It is needed to get these from conda-forge: ${*:2}" >&2
    return 1
  fi
  echo "Installing with micromamba: ${*:2}" >&2
  micromamba create --yes --quiet --prefix "$1" -c conda-forge "${@:2}" >&2
}

# Each takes the build folder. The newest xtensor needs an older xsimd than the newest, so they are kept apart.
install_newest() { conda_install "$1/conda" xsimd eigen catch2; }
install_xtensor() { conda_install "$1/xtensor" 'xtensor>=0.27' xsimd; }

# NumPy, PyTorch and JAX in one environment.
install_python_peers() {
  conda_install "$1/python_peers" python=3.13 pytorch-cpu=2.14.1 numpy=2.4.6 pip
  "$1/python_peers/bin/pip" install --quiet --requirement "$1/../tests/system/hlo/requirements.txt"
}

# The parts of the CUDA toolkit that are needed without a GPU, unless the system has it.
install_cuda() {
  command -v nvcc >/dev/null && return 0
  conda_install "$1/cuda" cuda-version=13.0 cuda-nvcc-impl cuda-nvrtc-dev cuda-driver-dev libcublas-dev libcufft-dev
  export CUDA_HOME=$1/cuda/targets/x86_64-linux PATH=$PATH:$1/cuda/bin
  export WEFT_NVRTC=$CUDA_HOME/lib/libnvrtc.so.13
}
