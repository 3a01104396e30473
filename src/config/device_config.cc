#include "config/device_config.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/number.h"
#include "config/values.h"

namespace weft {
namespace {

uint64_t parse_place(std::string_view text) {
  if (!to_lower(text).starts_with("0x")) return parse_size(text);
  const int64_t number = parse_as<int64_t>(text.substr(2), 16).value_or(-1);
  if (number < 0)
    throw UsageError(fmt::format("\"{}\" is not a number; use one such as 0x1000 or 16M", text));
  return static_cast<uint64_t>(number);
}

}  // namespace

DeviceAddress DeviceAddress::parse(std::string_view text) {
  std::error_code missing;
  if (std::filesystem::exists(text, missing)) return {.path = std::string(text)};

  DeviceAddress address;
  if (const size_t equals = text.find('='); equals < text.find('/')) {
    address.name = text.substr(0, equals);
    text.remove_prefix(equals + 1);
  }
  // The folders of a PCI resource have colons too.
  const size_t colon = text.find(':', text.rfind('/') + 1);
  address.path = text.substr(0, colon);
  if (address.path.empty()) throw UsageError("there is no path; use [NAME=]PATH[:OFFSET[:SIZE]]");
  if (colon == text.npos) return address;
  text.remove_prefix(colon + 1);
  const size_t second = text.find(':');
  address.offset = parse_place(text.substr(0, second));
  if (second != text.npos) address.size = parse_place(text.substr(second + 1));
  return address;
}

std::string DeviceAddress::text() const {
  std::string text = (name.empty() ? "" : name + "=") + std::filesystem::absolute(path).string();
  if (offset) text += fmt::format(":{:#x}", *offset);
  if (size) text += fmt::format(":{:#x}", *size);
  return text;
}

std::string DeviceSink::text() const {
  if (kind == kPcie) return "pcie";
  return fmt::format("{} of {}, {}", kind == kEtb ? "etb" : "etr", format_size(bytes),
                     circular ? "circular" : "stoponfull");
}

}  // namespace weft
