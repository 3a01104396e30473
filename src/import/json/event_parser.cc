#include "import/json/event_parser.h"

#include <simdjson.h>

#include <string>
#include <vector>

#include "import/common/limits.h"
#include "import/json/faults.h"
#include "import/json/landmarks.h"

namespace weft::json {
namespace {

namespace ondemand = simdjson::ondemand;
using namespace std::string_view_literals;

/// Null for a member that Weft has no use for, or that holds others.
[[gnu::always_inline]] inline std::string_view* member_of(Event& event, std::string_view key) {
  if (key == "ph"sv) return &event.phase;
  if (key == "name"sv) return &event.name;
  if (key == "cat"sv) return &event.category;
  if (key == "ts"sv) return &event.ts;
  if (key == "dur"sv) return &event.dur;
  if (key == "pid"sv) return &event.pid;
  if (key == "tid"sv) return &event.tid;
  if (key == "id"sv) return &event.id;
  if (key == "scope"sv) return &event.id_scope;
  if (key == "s"sv) return &event.instant_scope;
  if (key == "bp"sv) return &event.binding_point;
  if (key == "bind_id"sv) return &event.bind_id;
  if (key == "flow_in"sv) return &event.flow_in;
  if (key == "flow_out"sv) return &event.flow_out;
  return nullptr;
}

std::string_view up_to_quote(const char* text) {
  size_t length = 0;
  while (text[length] != '"') ++length;
  return {text, length};
}

bool holds_others(std::string_view token) {
  return token.starts_with('{') || token.starts_with('[');
}

/// Makes a list of events that have only a line's end between them.
void add_commas(std::string& text) {
  for (size_t at = text.find("\n{"); at != std::string::npos; at = text.find("\n{", at + 1)) {
    const char before = text[text[at - 1] == '\r' ? at - 2 : at - 1];
    if (before == '}') text[at] = ',';
  }
}

}  // namespace

class EventParser::State {
 public:
  Outcome parse(std::string_view list, uint64_t offset, const Sink& sink) {
    outcome_ = {};
    has_escapes_ = list.find('\\') != std::string_view::npos;
    text_.assign("[").append(list).append("]");
    const size_t length = text_.size();
    // Spaces stop the parser where a list that was cut in the wrong place has run out.
    text_.append(simdjson::SIMDJSON_PADDING, ' ');
    if (const size_t last = list.rfind("\n{"); last != std::string_view::npos) {
      if (!list.substr(0, last).ends_with(',')) add_commas(text_);
    }

    ondemand::document document;
    ondemand::array events;
    if (parser_.iterate(text_.data(), length, text_.size()).get(document) ||
        document.get_array().get(events)) {
      return outcome_;
    }
    const char* const start = text_.data() + 1;
    for (auto element : events) {
      ondemand::value value;
      const char* end = nullptr;
      if (element.get(value)) break;
      Event event = blank_;
      event.offset = offset + static_cast<uint64_t>(value.raw_json_token().data() - start);
      if (!read_event(value, event) || document.current_location().get(end) || !sink(event)) break;
      outcome_.length = static_cast<size_t>(end - start);
    }
    return outcome_;
  }

 private:
  /// Returns false at a fault in the JSON, as `visit` and all the functions below do.
  [[gnu::always_inline]] bool for_each_member(ondemand::value& value, auto visit) {
    ondemand::object object;
    if (value.get_object().get(object)) return false;
    for (auto member : object) {
      if (member.error()) return false;
      ondemand::field&& field = std::move(member).value_unsafe();
      std::string_view key;
      if (!has_escapes_) {
        key = up_to_quote(field.key().raw());
      } else if (field.unescaped_key().get(key)) {
        return false;
      }
      if (!visit(key, field.value())) return false;
    }
    return true;
  }

  /// Any bare word passes, so that `NaN` costs no second try. Null gives no text.
  [[gnu::always_inline]] bool read_scalar(ondemand::value& value, std::string_view token,
                                          std::string_view& text) const {
    while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
    if (!token.starts_with('"')) {
      text = token == "null"sv ? "" : token;
      return !token.empty() && !is_punctuation(token.front());
    }
    if (has_escapes_) return !value.get_string().get(text);
    text = {token.data() + 1, token.size() - 2};
    return !value.get_raw_json_string().error();
  }

  bool read_event(ondemand::value& object, Event& event) {
    leaves_.clear();
    paths_.clear();
    const bool is_sound = for_each_member(
        object, [&](std::string_view key, ondemand::value& value) __attribute__((always_inline)) {
          const std::string_view token = value.raw_json_token();
          if (std::string_view* member = member_of(event, key); member && !holds_others(token)) {
            return read_scalar(value, token, *member);
          }
          return read_other_member(key, value, event);
        });
    // Only now have the paths stopped moving.
    const char* path = paths_.data();
    for (Leaf& leaf : leaves_) {
      leaf.path = {path, leaf.path.size()};
      path += leaf.path.size();
    }
    event.args = leaves_;
    return is_sound;
  }

  bool read_other_member(std::string_view key, ondemand::value& value, Event& event) {
    const size_t leaves = leaves_.size();
    const size_t path_bytes = paths_.size();
    path_.clear();
    if (!flatten(value, 0)) return false;
    if (key == "args"sv) return true;
    if (key == "id2"sv && leaves_.size() > leaves) {
      event.id = leaves_.back().text;
      event.id_reach = paths_.ends_with("global") ? IdReach::kGlobal : IdReach::kLocal;
    }
    leaves_.resize(leaves);
    paths_.resize(path_bytes);
    return true;
  }

  /// Adds the leaves of the value at `path_`.
  bool flatten(ondemand::value& value, size_t depth) {
    if (depth > limits::kNesting) return refuse(kNestingLimit);
    if (path_.size() > limits::kKeyBytes) return refuse(kKeyLimit);
    const std::string_view token = value.raw_json_token();
    if (token.starts_with('[')) return flatten_array(value, depth);
    if (token.starts_with('{')) {
      const size_t stem = path_.size();
      return for_each_member(value, [&](std::string_view key, ondemand::value& inner) {
        path_.resize(stem);
        path_.append(depth == 0 ? "" : ".").append(key);
        return flatten(inner, depth + 1);
      });
    }
    Leaf leaf{.path = path_, .is_quoted = token.starts_with('"')};
    if (!read_scalar(value, token, leaf.text)) return false;
    if (leaf.text.empty() && !leaf.is_quoted) return true;
    if (paths_.size() > limits::kAllKeysBytes) return refuse(kAllKeysLimit);
    paths_ += path_;
    leaves_.push_back(leaf);
    return true;
  }

  bool flatten_array(ondemand::value& value, size_t depth) {
    ondemand::array array;
    if (value.get_array().get(array)) return false;
    const size_t stem = path_.size();
    size_t index = 0;
    for (auto element : array) {
      path_.resize(stem);
      path_.append("[").append(std::to_string(index++)).append("]");
      ondemand::value inner;
      if (element.get(inner) || !flatten(inner, depth + 1)) return false;
    }
    return true;
  }

  bool refuse(std::string_view limit) {
    outcome_.limit = limit;
    return false;
  }

  ondemand::parser parser_;
  std::string text_;
  bool has_escapes_ = false;  // without any, strings need no copy
  Event blank_;               // GCC copies one several times as fast as it clears one
  Outcome outcome_;
  std::string path_;
  std::string paths_;  // of `leaves_`, one after the other
  std::vector<Leaf> leaves_;
};

EventParser::EventParser() : state_(std::make_unique<State>()) {}
EventParser::~EventParser() = default;

EventParser::Outcome EventParser::parse(std::string_view list, uint64_t offset, const Sink& sink) {
  return state_->parse(list, offset, sink);
}

}  // namespace weft::json
