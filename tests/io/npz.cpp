// Archives that npz_fixtures.py wrote with NumPy, whole and damaged.
#include "weft/io/npz.hpp"

#include <filesystem>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "support/test.hpp"

namespace weft::test {
namespace {

std::string archive(const std::string& name) {
  return contents(std::filesystem::path(__FILE__).parent_path() / "fixtures" / (name + ".npz"));
}

std::string all_arrays(const std::filesystem::path& path) {
  const Npz file = load_npz(path);
  std::string text;
  for (const std::string& name : file.names()) text += name + '=' + printed(file.at(name)) + ' ';
  return text;
}

TEST_CASE("load_npz gives NumPy's arrays, and after any damage those or an error") {
  const Folder folder;
  const std::string expected = "a/b=[[0 1 2]\n [3 4 5]] arr_0=[ 1.5 -2. ] none=[] ";
  std::vector<std::string> names{"stored", "zip64"};
#ifdef WEFT_USE_ZLIB
  names.emplace_back("deflated");
#else
  CHECK_ERROR(all_arrays(folder.with(archive("deflated"))), "needs zlib");
#endif
  for (const std::string& name : names) {
    const std::string whole = archive(name);
    CHECK(all_arrays(folder.with(whole)) == expected);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      INFO(name << ", byte " << at);
      std::string damaged = whole;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << at % 8));
      std::string found = expected;
      static_cast<void>(error_mismatch([&] { found = all_arrays(folder.with(damaged)); }, {}));
      CHECK(found == expected);
    }
    CHECK_ERROR(load_npz(folder.with(whole.substr(0, whole.size() - 1))), "load_npz: ", "truncated");
  }
}

TEST_CASE("load_npz names what is wrong with a file") {
  const Folder folder;
  const std::string whole = archive("stored");
  const auto with_field = [&](std::size_t offset, const std::string& bytes) {
    return load_npz(folder.with(std::string(whole).replace(whole.find("PK\1\2") + offset, bytes.size(), bytes)));
  };
  CHECK_ERROR(with_field(8, "\1").at("a/b"), "'a/b'", "encrypted");
  CHECK_ERROR(with_field(10, "\14").at("a/b"), "method is 12");
  CHECK_ERROR(with_field(24, "\xF0\xFF\xFF\x7F").at("a/b"), "shorter than");
  CHECK_ERROR(load_npz(folder.with("1,2,3\n")), "not a zip archive");

  const Npz file = load_npz(folder.with(whole));
  CHECK((file.size() == 3 && file.contains("none")));
  CHECK_ERROR(file.at("b"), "no tensor 'b'", "a/b, arr_0, none");
  static_cast<void>(folder.with(archive("zip64")));
  CHECK_ERROR(file.at("arr_0"), "rewritten");
}

}  // namespace
}  // namespace weft::test
