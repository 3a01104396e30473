#include "config/perfetto/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/number.h"
#include "config/values.h"

namespace weft {
namespace {

/// A leading zero is decimal, as for Perfetto.
std::optional<uint64_t> to_whole_number(std::string text) {
  if (const auto number = to_number(text)) return number;
  text = to_lower(text);
  if (text.starts_with("0x")) return parse_as<uint64_t>(text.substr(2), 16);
  if (text.ends_with('f')) text.pop_back();
  const double real = parse_as<double>(text).value_or(-1);
  if (real < 0 || real > 0x1p53 || real != std::floor(real)) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(real);
}

void mark_used(ProtoField& field) {
  field.used = true;
  for (ProtoField& inner : field.fields) mark_used(inner);
}

}  // namespace

int Message::line_of(std::string_view name) const {
  const auto found = std::ranges::find(message_->fields, name, &ProtoField::name);
  return found != message_->fields.end() ? found->line : message_->line;
}

std::vector<ProtoField*> Message::take(std::string_view name, bool is_message) const {
  std::vector<ProtoField*> taken;
  for (ProtoField& field : message_->fields) {
    if (field.name != name) continue;
    if (field.is_message != is_message) {
      throw file_->error(field.line, is_message
                                         ? bad_value(name, field.value, "a block in { }")
                                         : fmt::format("{} is a block; use one value", name));
    }
    field.used = true;
    taken.push_back(&field);
  }
  return taken;
}

void Message::require_single(std::string_view name) const {
  bool seen = false;
  for (const ProtoField& field : message_->fields) {
    if (field.name == name && std::exchange(seen, true)) {
      throw file_->error(field.line,
                         fmt::format("{} is also given on line {}; keep one", name, line_of(name)));
    }
  }
}

std::vector<Message> Message::messages(std::string_view name) const {
  std::vector<Message> messages;
  for (ProtoField* field : take(name, true)) messages.emplace_back(*file_, *field);
  return messages;
}

std::optional<Message> Message::message(std::string_view name) const {
  require_single(name);
  const std::vector<Message> all = messages(name);
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::vector<const ProtoField*> Message::values(std::string_view name) const {
  const std::vector<ProtoField*> taken = take(name, false);
  return {taken.begin(), taken.end()};
}

const ProtoField* Message::value(std::string_view name) const {
  require_single(name);
  const std::vector<ProtoField*> taken = take(name, false);
  return taken.empty() ? nullptr : taken.front();
}

uint64_t Message::number(std::string_view name, uint64_t highest) const {
  const ProtoField* field = value(name);
  if (field == nullptr) return 0;
  const auto number = to_whole_number(field->value);
  if (!number || *number > highest) {
    throw file_->error(field->line, bad_value(name, field->value,
                                              fmt::format("a whole number from 0 to {}", highest)));
  }
  return *number;
}

bool Message::flag(std::string_view name) const {
  const ProtoField* field = value(name);
  if (field == nullptr) return false;
  const std::string word = to_lower(field->value);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  throw file_->error(field->line, bad_value(name, field->value, "true or false"));
}

std::optional<Duration> Message::milliseconds(std::string_view name) const {
  const auto count = static_cast<Duration>(number(name));
  return count != 0 ? std::optional(count * kMillisecond) : std::nullopt;
}

void Message::accept(std::initializer_list<std::string_view> names) const {
  for (ProtoField& field : message_->fields) {
    if (std::ranges::find(names, field.name) != names.end()) mark_used(field);
  }
}

void Message::ignore(std::string_view name, std::string_view reason) const {
  if (std::ranges::count(message_->fields, name, &ProtoField::name) == 0) return;
  accept({name});
  file_->warn(line_of(name), fmt::format("{} is ignored: {}", name, reason));
}

void Message::warn_of_unused() const {
  std::set<std::string_view> told;
  for (ProtoField& field : message_->fields) {
    if (field.used) {
      Message(*file_, field).warn_of_unused();
    } else if (told.insert(field.name).second) {
      file_->warn(field.line, field.name + " is ignored");
    }
  }
}

}  // namespace weft
