#include "capture/system/ftrace_instance.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "capture/system/instance_names.h"
#include "capture/system/proc.h"

namespace weft {

FtraceInstance FtraceInstance::create(const std::string& label) {
  // Any of these would lead to the global instance, or out of tracefs.
  if (label.empty() || label.starts_with('.') || label.find('/') != std::string::npos) {
    throw Error(fmt::format("\"{}\" is no name for an ftrace instance", label));
  }
  const std::string name = InstanceName::of_own(label).text();
  FtraceInstance made;
  made.folder_ = made.files_.path_of(name);
  if (access(made.folder_.c_str(), F_OK) == 0) {
    throw Error(fmt::format("the ftrace instance {} exists already", label));
  }
  made.files_.claim(name);
  made.instance_.reset(weft_tracefs_create(made.files_.root().c_str(), name.c_str()));
  if (!made.instance_) throw system_error("cannot create an ftrace instance");
  made.write("tracing_on", "0");
  return made;
}

std::optional<FtraceInstance> FtraceInstance::adopt(const std::string& label) {
  try {
    FtraceInstance found;
    const std::vector<std::string> names = found.files_.instances();
    const auto name = std::ranges::find(names, label, InstanceName::label_in);
    if (name == names.end()) return std::nullopt;
    found.folder_ = found.files_.path_of(*name);
    found.instance_.reset(weft_tracefs_find(found.files_.root().c_str(), name->c_str()));
    if (!found.instance_) return std::nullopt;
    return found;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string FtraceInstance::read(std::string_view file) const {
  return read_small_file(path(file)).value_or("");
}

void FtraceInstance::write(const std::string& file, const std::string& text) const {
  if (weft_tracefs_write(instance_.get(), file.c_str(), text.c_str()) != 0) {
    const int code = errno;
    throw system_error(fmt::format("cannot set ftrace's {} to {}", file, text), code);
  }
}

// Not by tracefs_event_enable, which takes regular expressions, and lists every event of a group
// to find one.
bool FtraceInstance::enable(const std::string& pattern) const {
  bool any = false;
  for (const std::string& file : paths_matching(path("events/" + pattern + "/enable"))) {
    const std::string name = file.substr(folder_.size() + 1);
    // A wildcard also matches "." and "..", which lead to the switches of whole groups.
    if (name.find("/.") != std::string::npos) continue;
    any |= weft_tracefs_write(instance_.get(), name.c_str(), "1") == 0;
  }
  return any;
}

std::vector<std::string> FtraceInstance::enabled() const {
  std::vector<std::string> names;
  std::istringstream lines(read("set_event"));
  for (std::string name; std::getline(lines, name);) {
    std::ranges::replace(name, ':', '/');
    names.push_back(name);
  }
  return names;
}

}  // namespace weft
