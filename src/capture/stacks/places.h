// From a thread's raw state to named places in the code. No byte of its stack gets past here.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash_map.h"
#include "capture/stacks/events.h"
#include "symbols/kernel_names.h"

namespace weft::stacks {

struct NamedBinary {
  std::string path;
  std::string build_id;
  bool is_kernel = false;
  /// Of interpreted code.
  bool is_source = false;
};

struct Place {
  /// Null for code that is in no file.
  std::shared_ptr<const NamedBinary> binary;
  /// 0 in the kernel, and in a source file.
  uint64_t address = 0;
  std::vector<symbols::Location> locations;

  /// For the StackWriter: its number, and in which of the writer's sources it has that.
  uint32_t number = 0;
  uint32_t numbered_in = 0;
};

struct Stack {
  /// Innermost first.
  std::vector<std::shared_ptr<Place>> places;
  bool is_complete = false;
};

/// Names each place once, and forgets them all when there are too many.
class Places {
 public:
  /// `kernel_functions` are for a stack that has no kernel addresses. Innermost first.
  Stack name(const RawStack& raw, symbols::AddressSpace& space,
             std::span<const std::string> kernel_functions = {});
  /// Does now the slow part of naming the first address in the kernel.
  void prepare_kernel_names() { kernel_names_.function_at(0); }

  /// The native frames of the stack that was named last.
  const symbols::CallStack& last_calls() const { return calls_; }
  /// Whether those of the next stacks come with their registers.
  void keep_registers(bool keeps) { calls_.keeps_registers = keeps; }

  const std::shared_ptr<Place>& user_place(const symbols::CodeAddress& code);
  /// A line of interpreted code.
  const std::shared_ptr<Place>& source_place(const symbols::Location& location);

 private:
  struct Key {
    uint64_t binary;
    uint64_t address;
    bool operator==(const Key&) const = default;
  };

  void add_kernel_frames(std::span<const uint64_t> addresses, Stack& stack);
  const std::shared_ptr<Place>& kernel_place(const std::string& function);
  void limit_memory();

  symbols::KernelNames kernel_names_;
  symbols::CallStack calls_;
  std::shared_ptr<const NamedBinary> kernel_ =
      std::make_shared<NamedBinary>(NamedBinary{.path = "[kernel]", .is_kernel = true});
  std::unordered_map<uint64_t, std::shared_ptr<const NamedBinary>> binaries_;
  HashMap<Key, std::shared_ptr<Place>> user_places_;
  HashMap<uint64_t, std::shared_ptr<Place>> kernel_places_;
  std::unordered_map<std::string, std::shared_ptr<Place>> kernel_functions_;
  /// By function, file and line, as one text.
  std::unordered_map<std::string, std::shared_ptr<Place>> source_places_;
};

}  // namespace weft::stacks
