#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "config/config_file.h"
#include "config/perfetto/text_proto.h"

namespace weft {

/// Typed access to a message's fields, which marks them as used. Throws UsageError for a value of
/// the wrong type, and for a single field that is given twice.
class Message {
 public:
  Message(ConfigFile& file, ProtoField& message) : file_(&file), message_(&message) {}

  ConfigFile& file() const { return *file_; }
  /// Of the field, or else of this message.
  int line_of(std::string_view name) const;

  std::vector<Message> messages(std::string_view name) const;
  std::optional<Message> message(std::string_view name) const;
  std::vector<const ProtoField*> values(std::string_view name) const;
  /// Null if absent.
  const ProtoField* value(std::string_view name) const;

  /// 0 if absent, as is a flag false.
  uint64_t number(std::string_view name, uint64_t highest = UINT32_MAX) const;
  bool flag(std::string_view name) const;
  /// Nothing if absent or 0.
  std::optional<Duration> milliseconds(std::string_view name) const;

  /// For fields that leave nothing for Weft to do.
  void accept(std::initializer_list<std::string_view> names) const;
  /// Warns of a field, if it is there.
  void ignore(std::string_view name, std::string_view reason) const;
  /// Warns of each name, here and below, that nobody asked for.
  void warn_of_unused() const;

 private:
  std::vector<ProtoField*> take(std::string_view name, bool is_message) const;
  void require_single(std::string_view name) const;

  ConfigFile* file_;
  ProtoField* message_;
};

}  // namespace weft
