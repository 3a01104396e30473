#include "trace/query/interludes.h"

#include "trace/lock_facts.h"

namespace weft {

InterludeReader::InterludeReader(const Trace& trace)
    : trace_(trace),
      lock_wait_(trace.strings.find(lock_facts::kWaitCategory)),
      python_(trace.strings.find("python")) {}

Interlude InterludeReader::read_name(StringId name) const {
  const std::string_view text = trace_.strings[name];
  if (text == "gc") return Interlude::kCollection;
  return text.starts_with("import ") ? Interlude::kImport : Interlude::kNone;
}

}  // namespace weft
