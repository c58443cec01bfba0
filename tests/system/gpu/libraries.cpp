// What happens when NVIDIA's libraries are missing, and how compiled kernels are kept on disk.
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "io/scratch.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/cuda.hpp"

namespace weft::test {
namespace {

using detail::gpu::DiskCache;

TEST_CASE("without a driver there is no device", "[.][no driver]") {
  CHECK(cuda::Device::count() == 0);
  CHECK_ERROR(cuda::Device(), "the NVIDIA driver cannot be loaded", "WEFT_CUDA_DRIVER");
}

TEST_CASE("without NVRTC a call fails, and the device stays usable", "[.][no NVRTC]") {
  const cuda::Device gpu;
  auto x = gpu.put(Tensor<float, dyn>{1, 2});
  CHECK_ERROR(compile([](auto a) { return -a; }).on(gpu).into(x, x), "NVRTC cannot be loaded", "WEFT_NVRTC");
  CHECK(elements(gpu.get(x)) == Elements{1, 2});
}

TEST_CASE("a damaged file in the cache is a miss, and so is a folder that cannot be made", "[api]") {
  const Folder folder;
  const DiskCache cache(folder / "cache");
  const std::string code("a\0\nb", 4);
  CHECK(!cache.find("key"));
  cache.keep("key", code);
  CHECK(cache.find("key") == code);
  CHECK(!cache.find("other"));

  const std::filesystem::path file = *std::filesystem::directory_iterator(folder / "cache");
  for (auto size = std::filesystem::file_size(file); size-- > 0;) {
    std::filesystem::resize_file(file, size);
    CHECK(!cache.find("key"));
  }
  const DiskCache blocked(file / "within");
  blocked.keep("key", code);
  CHECK(!blocked.find("key"));
}

TEST_CASE("a reader of the cache never sees part of what is being written", "[api]") {
  const Folder folder;
  const auto code = [](char letter) { return std::string(100'000, letter); };
  const DiskCache cache(folder / "cache");
  cache.keep("key", code('a'));
  std::vector<std::jthread> writers;
  for (const char letter : {'a', 'b'})
    writers.emplace_back([&, letter] {
      for (int i = 0; i < 50; ++i) DiskCache(folder / "cache").keep("key", code(letter));
    });
  for (int i = 0; i < 100; ++i) {
    const auto found = cache.find("key");
    CHECK((found == code('a') || found == code('b')));
  }
}

}  // namespace
}  // namespace weft::test
