// Tells the stages of a pipeline that their reader has left. libc++ has std::stop_token only from version 20.
#pragma once

#include <atomic>
#include <memory>

namespace weft::detail {

/// Copies share one flag. A default one is never set.
class Stop {
 public:
  /// A new flag, which also counts as set once this one is.
  [[nodiscard]] Stop nested() const {
    Stop inner;
    inner.flag_ = std::make_shared<Flag>();
    inner.flag_->outer = flag_;
    return inner;
  }

  void set() const { flag_->is_set = true; }

  [[nodiscard]] bool is_set() const {
    for (const Flag* flag = flag_.get(); flag != nullptr; flag = flag->outer.get())
      if (flag->is_set) return true;
    return false;
  }

 private:
  struct Flag {
    std::atomic<bool> is_set{false};
    std::shared_ptr<const Flag> outer;
  };

  std::shared_ptr<Flag> flag_;
};

}  // namespace weft::detail
