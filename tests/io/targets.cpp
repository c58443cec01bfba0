// A save treats links, permissions, owners and pipes as np.save does, and one that stops loses nothing.
#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>

#include "io/scratch.hpp"
#include "support/test.hpp"
#include "weft/io/file.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

struct Targets {
  static constexpr uid_t user = 40'001, colleague = 40'002;
  static constexpr gid_t team = 40'003;

  Folder folder;
  fs::path path = folder.with("the old contents, which are longer");
  std::string old = contents(path), fresh = "the new contents";

  Targets() { fs::permissions(path.parent_path(), fs::perms::all); }

  void save(const fs::path& to) const {
    detail::io::write_file(to, [&](const detail::io::Sink& sink) { sink(fresh); });
  }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(path.parent_path()), {}); }
  [[nodiscard]] struct stat status() const {
    struct stat facts{};
    REQUIRE(stat(path.c_str(), &facts) == 0);
    return facts;
  }

  /// Runs `work` in a child process that is not root, and gives its status: 0, unless it threw or was killed.
  static int as_user(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      if (geteuid() == 0 && (setgroups(1, &team) != 0 || setgid(user) != 0 || setuid(user) != 0)) _exit(2);
      _exit(error_mismatch(work, {}).empty() ? 1 : 0);
    }
    int result = 0;
    REQUIRE(waitpid(child, &result, 0) == child);
    return WIFEXITED(result) ? WEXITSTATUS(result) : -WTERMSIG(result);
  }
  void give_to(uid_t owner, mode_t mode) const {
    REQUIRE((geteuid() != 0 || chown(path.c_str(), owner, team) == 0));
    REQUIRE(chmod(path.c_str(), mode) == 0);
  }
};

TEST_CASE_METHOD(Targets, "a save refuses a read-only file, and writes a writable one in a read-only folder") {
  give_to(user, 0400);
  CHECK(as_user([&] { save(path); }) == 1);
  CHECK(contents(path) == old);
  give_to(user, 0600);
  fs::permissions(path.parent_path(), fs::perms{0555});
  CHECK(as_user([&] { save(folder / "new"); }) == 1);
  CHECK(as_user([&] { save(path); }) == 0);
  fs::permissions(path.parent_path(), fs::perms::all);
  CHECK((contents(path) == fresh && files() == 1));
}

TEST_CASE_METHOD(Targets, "a save keeps the owner, the group, the mode and the attributes") {
  const bool has_attributes = setxattr(path.c_str(), "user.note", "x", 1, 0) == 0;
  give_to(colleague, 0664);
  const struct stat before = status();
  for (const int saver : {0, 1, 2}) {
    fresh += '!';
    if (saver == 2) fs::permissions(path.parent_path(), fs::perms::sticky_bit, fs::perm_options::add);
    saver == 0 ? save(path) : [&] { CHECK(as_user([&] { save(path); }) == 0); }();
    const struct stat after = status();
    CHECK((after.st_uid == before.st_uid && after.st_gid == before.st_gid && after.st_mode == before.st_mode));
    CHECK((contents(path) == fresh && files() == 1));
    CHECK((getxattr(path.c_str(), "user.note", nullptr, 0) == 1) == has_attributes);
  }
}

TEST_CASE_METHOD(Targets, "a save writes through links") {
  fs::create_directory(folder / "volume");
  fs::create_symlink("volume/second", folder / "first");
  fs::create_symlink("../volume/file", folder / "volume/second");
  for (int iteration = 0; iteration < 2; ++iteration) {  // The chain dangles at first.
    fresh += '!';
    save(folder / "first");
    CHECK((fs::is_symlink(folder / "first") && fs::is_symlink(folder / "volume/second")));
    CHECK(contents(folder / "volume/file") == fresh);
  }
  fs::create_symlink("loop", folder / "loop");
  CHECK_ERROR(save(folder / "loop"), "symbolic links");
  fs::create_symlink("absent/file", folder / "nowhere");
  CHECK_ERROR(save(folder / "nowhere"), "No such file");

  fs::create_hard_link(path, folder / "twin");
  for (const std::size_t size : {20U, 2'000'000U}) {
    fresh.resize(size, 'x');
    save(path);
    CHECK((fs::equivalent(path, folder / "twin") && contents(folder / "twin") == fresh && files() == 6));
  }
}

TEST_CASE_METHOD(Targets, "a save writes into a pipe, a device and an open file") {
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  std::string received;
  std::thread reader([&] { received = contents(folder / "pipe"); });
  save(folder / "pipe");
  reader.join();
  CHECK((received == fresh && fs::is_fifo(folder / "pipe")));
  CHECK(as_user([&] { save("/dev/null"); }) == 0);
  CHECK(as_user([&] { save("/dev/full"); }) == 1);
  CHECK_ERROR(save(path.parent_path()), "directory");

  const int opened = open(path.c_str(), O_RDONLY);
  const ino_t before = status().st_ino;
  save("/dev/fd/" + std::to_string(opened));
  CHECK((status().st_ino == before && contents(path) == fresh));
  close(opened);
}

TEST_CASE_METHOD(Targets, "a save that fails or is killed leaves the old file, however it would have been replaced") {
  fresh.resize(4000);
  give_to(user, 0600);
  const auto save_within_limit = [&](void (*handler)(int)) {
    return as_user([&] {
      const rlimit small{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &small);
      static_cast<void>(std::signal(SIGXFSZ, handler));
      save(path);
    });
  };
  for (const bool has_twin : {false, true}) {
    if (has_twin) fs::create_hard_link(path, folder / "twin");
    const auto before = files();
    CHECK(save_within_limit(SIG_IGN) == 1);
    CHECK(files() == before);
    CHECK(save_within_limit([](int) { static_cast<void>(std::raise(SIGKILL)); }) == -SIGKILL);
    CHECK(contents(path) == old);
  }
}

TEST_CASE_METHOD(Targets, "a save that is killed while it copies into a linked file leaves the path whole") {
  fs::create_hard_link(path, folder / "twin");
  give_to(user, 0600);
  fresh.resize(8'000'000, 'x');
  const int result = as_user([&] {
    std::thread([twin = folder / "twin", size = old.size()] {
      while (fs::file_size(twin) == size) continue;
      static_cast<void>(std::raise(SIGKILL));
    }).detach();
    save(path);
    pause();
  });
  CHECK(result == -SIGKILL);
  CHECK((contents(path) == fresh));
  const std::string twin = contents(folder / "twin");
  CHECK((twin == fresh || twin.starts_with(std::string(9, '\0'))));
}

}  // namespace
}  // namespace weft::test
