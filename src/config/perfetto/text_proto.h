// Protocol buffers as text, in both Perfetto's spelling and libprotobuf's, without a schema.
#pragma once

#include <string>
#include <vector>

#include "config/config_file.h"

namespace weft {

struct ProtoField {
  /// In lower case.
  std::string name;
  int line = 1;
  bool is_message = false;
  /// A word, or a string with its escapes resolved.
  std::string value;
  /// A list is here as one field for each element.
  std::vector<ProtoField> fields;
  /// Where it is in the text, with any comma after it.
  size_t begin = 0;
  size_t end = 0;
  /// Whether a reader has asked for it.
  bool used = false;
};

/// The whole file, as a message. Throws UsageError.
ProtoField parse_text_proto(const ConfigFile& file);

}  // namespace weft
