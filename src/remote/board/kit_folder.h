#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"

namespace weft::remote {

/// The folder on a board that this agent runs from, with the adapters of its build. It stays there
/// for the next capture.
class KitFolder {
 public:
  /// Removes the kits of other builds that no agent uses.
  KitFolder();

  bool is_complete() const;
  /// Of a kKitFile frame.
  void add(std::string_view payload) const;
  void mark_complete() const;

 private:
  std::filesystem::path root_;
  File lock_;
};

}  // namespace weft::remote
