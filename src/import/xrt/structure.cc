#include "import/xrt/structure.h"

#include <fmt/core.h>

#include <string>

#include "base/text.h"
#include "import/common/limits.h"
#include "import/xrt/cells.h"

namespace weft::xrt {
namespace {

constexpr std::string_view kUnitPrefix = "Compute Unit ";
constexpr std::string_view kUntracedSuffix = " - No Trace";
constexpr std::string_view kKernelPrefix = "Activity in accelerator ";

}  // namespace

void Structure::read_line(std::string_view line) {
  // Each row repeats the names of its groups.
  Cells cells(line.substr(0, limits::kKeyBytes));
  const std::string keyword = to_lower(cells.next());
  if (keyword == "group_end") {
    if (!groups_.empty()) groups_.pop_back();
  } else if (keyword.starts_with("group_")) {
    const std::string_view name = cells.next();
    open_group(name, trim(cells.rest()));
  } else if (keyword.starts_with("static_row") || keyword.starts_with("dynamic_row")) {
    const auto number = parse_as<int64_t>(cells.next());
    const std::string_view name = cells.next();
    if (number) add_row(*number, name, trim(cells.rest()));
  }
}

void Structure::open_group(std::string_view name, std::string_view description) {
  if (groups_.empty() && !device_) {
    const std::string title = to_lower(name);
    if (title.starts_with("hal")) layer_ = Layer::kHal;
    if (title.starts_with("low overhead")) layer_ = Layer::kLowOverhead;
  }
  Row group = groups_.empty() ? Row() : groups_.back();
  if (name.starts_with(kUnitPrefix)) {
    name.remove_prefix(kUnitPrefix.size());
    const bool is_untraced = name.ends_with(kUntracedSuffix);
    if (is_untraced) name.remove_suffix(kUntracedSuffix.size());
    group.unit = group.kernel = run_.text(name);
    if (description.starts_with(kKernelPrefix)) {
      description.remove_prefix(kKernelPrefix.size());
      group.kernel = run_.text(description.substr(0, description.find(':')));
    }
    design_.kernels.insert(group.kernel);
    if (is_untraced) design_.untraced_units.insert(group.unit);
  }
  // A stream's name has its unit's in it already, and a memory port's has not.
  const std::string_view unit = run_.builder[group.unit];
  group.full_name = run_.text(name.find(unit) != name.npos ? std::string(name)
                                                           : fmt::format("{}/{}", unit, name));
  groups_.push_back(group);
}

void Structure::add_row(int64_t number, std::string_view name, std::string_view description) {
  Row row = groups_.empty() ? Row() : groups_.back();
  row.name = run_.text(name);
  row.full_name =
      row.full_name ? run_.text(fmt::format("{} {}", run_.builder[row.full_name], name)) : row.name;
  row.device = device_;
  if (const size_t colon = name.find(':'); description == "Kernel Enqueue" && colon != name.npos) {
    row.device = run_.text(name.substr(0, colon));  // of device:binary:kernel
    design_.devices.insert(row.device);
  }
  rows_[number] = row;
}

Row Structure::row(int64_t number) const {
  const auto found = rows_.find(number);
  return found == rows_.end() ? Row{.device = device_} : found->second;
}

}  // namespace weft::xrt
