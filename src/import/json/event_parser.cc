#include "import/json/event_parser.h"

#include <simdjson.h>

#include <cmath>
#include <memory_resource>
#include <string>
#include <vector>

#include "import/common/limits.h"
#include "import/json/decimal.h"
#include "import/json/faults.h"
#include "import/json/landmarks.h"

namespace weft::json {
namespace {

namespace ondemand = simdjson::ondemand;
using namespace std::string_view_literals;

static_assert(simdjson::SIMDJSON_PADDING >= kTextPadding);

/// Null for a member that Weft has no use for, or that holds others.
[[gnu::always_inline]] inline std::string_view* member_of(std::string_view key, Event& event,
                                                          std::string_view& ts,
                                                          std::string_view& dur) {
  if (key == "ph"sv) return &event.phase;
  if (key == "name"sv) return &event.name;
  if (key == "cat"sv) return &event.category;
  if (key == "ts"sv) return &ts;
  if (key == "dur"sv) return &dur;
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

/// It is quicker to go back from the value, over the colon, than forward through the key.
std::string_view key_before(std::string_view value, const char* key) {
  const char* end = value.data() - 2;
  while (*end != '"') --end;
  return {key, end};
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

/// Aligned, so that the parsers of two threads share no line of the processor's cache.
class alignas(128) EventParser::State {
 public:
  Outcome parse(std::string_view list, uint64_t offset) {
    has_escapes_ = list.find('\\') != std::string_view::npos;
    text_.assign("[").append(list).append("]");
    // Spaces stop the parser where a list that was cut in the wrong place has run out.
    text_.append(simdjson::SIMDJSON_PADDING, ' ');
    read_list(offset);
    if (outcome_.length != 0 && list.substr(outcome_.length).starts_with('{')) {
      add_commas(text_);
      read_list(offset);
    }
    events_.resize(first_leaves_.size() - 1);
    // Only now have the leaves stopped moving.
    for (size_t i = 0; i < events_.size(); ++i) {
      events_[i].args = {leaves_.data() + first_leaves_[i], leaves_.data() + first_leaves_[i + 1]};
    }
    outcome_.events = events_;
    return outcome_;
  }

 private:
  void read_list(uint64_t offset) {
    outcome_ = {};
    events_.clear();
    leaves_.clear();
    first_leaves_.assign(1, 0);
    paths_.release();
    path_bytes_ = 0;

    const size_t length = text_.size() - simdjson::SIMDJSON_PADDING;
    ondemand::document document;
    ondemand::array events;
    if (parser_.iterate(text_.data(), length, text_.size()).get(document) ||
        document.get_array().get(events)) {
      return;
    }
    const char* const start = text_.data() + 1;
    for (auto element : events) {
      ondemand::value value;
      const char* end = nullptr;
      if (element.get(value)) break;
      Event& event = events_.emplace_back(blank_);
      event.offset = offset + static_cast<uint64_t>(value.raw_json_token().data() - start);
      if (!read_event(value, event) || document.current_location().get(end)) break;
      first_leaves_.push_back(leaves_.size());
      outcome_.length = static_cast<size_t>(end - start);
    }
  }

  /// Returns false at a fault in the JSON, as `visit` and all the functions below do.
  [[gnu::always_inline]] bool for_each_member(ondemand::value& value, auto visit) {
    ondemand::object object;
    if (value.get_object().get(object)) return false;
    for (auto member : object) {
      if (member.error()) return false;
      ondemand::field&& field = std::move(member).value_unsafe();
      const std::string_view token = field.value().raw_json_token();
      std::string_view key;
      if (!has_escapes_) {
        key = key_before(token, field.key().raw());
      } else if (field.unescaped_key().get(key)) {
        return false;
      }
      if (!visit(key, field.value(), token)) return false;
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
    std::string_view ts;
    std::string_view dur;
    const bool is_sound =
        for_each_member(object, [&](std::string_view key, ondemand::value& value,
                                    std::string_view token) __attribute__((always_inline)) {
          std::string_view* member = member_of(key, event, ts, dur);
          if (member && !holds_others(token)) return read_scalar(value, token, *member);
          return read_other_member(key, value, event);
        });
    event.ts = microseconds_to_ns(ts);
    event.has_dur = !dur.empty();
    if (event.has_dur) event.dur = microseconds_to_ns(dur);
    return is_sound && !event.phase.empty();
  }

  bool read_other_member(std::string_view key, ondemand::value& value, Event& event) {
    const size_t leaves = leaves_.size();
    path_.clear();
    if (!flatten(value, 0)) return false;
    if (key == "args"sv) return true;
    if (key == "id2"sv && leaves_.size() > leaves) {
      event.id = leaves_.back().text;
      event.id_reach = leaves_.back().path.ends_with("global") ? IdReach::kGlobal : IdReach::kLocal;
    }
    leaves_.resize(leaves);
    return true;
  }

  /// Adds the leaves of the value at `path_`.
  bool flatten(ondemand::value& value, size_t depth) {
    if (depth > limits::kNesting) return refuse(kNestingLimit);
    if (path_.size() > limits::kKeyBytes) return refuse(kKeyLimit);
    const std::string_view token = value.raw_json_token();
    if (token.starts_with('[')) return flatten_array(value, depth);
    if (!token.starts_with('{')) return add_leaf(value, token, path_);
    const size_t stem = path_.size();
    return for_each_member(
        value, [&](std::string_view key, ondemand::value& inner, std::string_view first) {
          // Most paths are just a key, which stays in place.
          if (depth == 0 && key.size() <= limits::kKeyBytes && !holds_others(first)) {
            return add_leaf(inner, first, key);
          }
          path_.resize(stem);
          path_.append(depth == 0 ? "" : ".").append(key);
          return flatten(inner, depth + 1);
        });
  }

  [[gnu::always_inline]] bool add_leaf(ondemand::value& value, std::string_view token,
                                       std::string_view path) {
    const bool is_quoted = token.starts_with('"');
    std::string_view text;
    if (!read_scalar(value, token, text)) return false;
    if (text.empty() && !is_quoted) return true;
    // A whole list may exceed this; its events are then read one by one.
    if (path_bytes_ > limits::kAllKeysBytes) return refuse(kAllKeysLimit);
    path_bytes_ += path.size();
    if (path.data() == path_.data()) {
      auto* copy = static_cast<char*>(paths_.allocate(path.size() + kTextPadding, 1));
      path = {copy, path.copy(copy, path.size())};
    }
    Leaf& leaf = leaves_.emplace_back();
    leaf.path = path;
    leaf.text = text;
    leaf.is_quoted = is_quoted;
    if (const auto number = is_quoted ? std::nullopt : parse_number(text)) {
      std::visit(
          [&](auto held) {
            if (std::isfinite(held)) leaf.number = held;
          },
          *number);
    }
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
  std::pmr::monotonic_buffer_resource paths_;
  size_t path_bytes_ = 0;
  std::vector<Event> events_;
  std::vector<Leaf> leaves_;
  std::vector<size_t> first_leaves_;  // of each sound event, and of the next
};

EventParser::EventParser() : state_(std::make_unique<State>()) {}
EventParser::~EventParser() = default;

EventParser::Outcome EventParser::parse(std::string_view list, uint64_t offset) {
  return state_->parse(list, offset);
}

}  // namespace weft::json
