// Names addresses in the running kernel and its modules.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace weft::symbols {

/// Costs nothing until the first name is asked for.
class KernelNames {
 public:
  KernelNames();
  ~KernelNames();

  /// The function there, without a suffix such as ".isra.0". Empty if it is unknown, or if the
  /// kernel hides its addresses from this user. Takes microseconds, so keep the answer.
  std::string function_at(uint64_t address);

 private:
  struct Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace weft::symbols
