#include "import/perfetto/annotations.h"

#include <vector>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

namespace annotation = proto::annotation;

void check_depth(size_t depth) {
  if (depth > limits::kNesting)
    throw BadPacket{"event_beyond_limit", "arguments nested over 128 deep"};
}

std::string subscript(size_t index) { return '[' + std::to_string(index) + ']'; }

}  // namespace

ArgSetId Annotations::read(std::string_view event, const IncrementalState& state) {
  state_ = &state;
  set_ = {};
  path_bytes_ = 0;
  path_.clear();
  for (const WireField field : Fields(event)) {
    switch (field.tag) {
      case proto::event::kAnnotation:
        name_ = name_of(field.bytes());
        if (!name_) name_ = context_.text("");
        read_value(field.bytes(), 0);
        break;
      case proto::event::kSource:
        add_source("source", SourceLocation::parse(field.bytes(), context_));
        break;
      case proto::event::kSourceIid: add_interned_source("source", field.value); break;
      case proto::event::kTaskExecution:
        add_interned_source("task.posted_from",
                            find_field(field.bytes(), proto::task_execution::kSourceIid).value);
        break;
      default: break;
    }
  }
  return set_;
}

StringId Annotations::name_of(std::string_view message) {
  for (const WireField field : Fields(message)) {
    if (field.tag == annotation::kName) return context_.text(field.bytes());
    if (field.tag == annotation::kNameIid)
      return state_->annotation_names.find(field.value, context_);
  }
  return {};
}

template <typename Read>
void Annotations::descend(std::string_view separator, std::string_view step, Read read) {
  const size_t size = path_.size();
  if (context_.builder[name_].size() + size + step.size() > limits::kKeyBytes) {
    throw BadPacket{"event_beyond_limit", "an argument's key of over 4 KiB"};
  }
  path_.append(separator).append(step);
  read();
  path_.resize(size);
}

void Annotations::add(const ArgValue& value) {
  if (!path_.empty()) path_bytes_ += context_.builder[name_].size() + path_.size();
  if (path_bytes_ > limits::kAllKeysBytes) {
    throw BadPacket{"event_beyond_limit", "so many arguments that their keys take over 8 MiB"};
  }
  if (!set_) set_ = context_.builder.begin_args();
  context_.builder.add_arg(
      path_.empty() ? name_ : context_.text(std::string(context_.builder[name_]) + path_),
      value);
}

void Annotations::read_value(std::string_view message, size_t depth) {
  check_depth(depth);
  size_t elements = 0;
  for (const WireField field : Fields(message)) {
    const auto read_inner = [&] { read_value(field.bytes(), depth + 1); };
    switch (field.tag) {
      case annotation::kBool: add(int64_t{field.value != 0}); break;
      case annotation::kUint:
      case annotation::kInt:
      case annotation::kPointer: add(field.int64()); break;
      case annotation::kReal: add(field.real()); break;
      case annotation::kString: add(context_.text(field.bytes())); break;
      case annotation::kStringIid:
        if (const StringId text = state_->annotation_strings.find(field.value, context_)) add(text);
        break;
      case annotation::kEntry:
        descend(".", context_.builder[name_of(field.bytes())], read_inner);
        break;
      case annotation::kElement: descend("", subscript(elements++), read_inner); break;
      case annotation::kNested: read_old_value(field.bytes(), depth); break;
      case annotation::kJson: read_json(field.bytes()); break;
      case annotation::kProto: context_.builder.count("typed_argument_not_read"); break;
      default: break;
    }
  }
}

void Annotations::read_old_value(std::string_view message, size_t depth) {
  namespace nested = proto::nested;
  check_depth(depth);
  std::vector<std::string_view> keys;
  for (const WireField field : Fields(message)) {
    if (field.tag == nested::kKey) keys.push_back(field.bytes());
  }
  size_t entries = 0;
  size_t elements = 0;
  for (const WireField field : Fields(message)) {
    const auto read_inner = [&] { read_old_value(field.bytes(), depth + 1); };
    switch (field.tag) {
      case nested::kBool: add(int64_t{field.value != 0}); break;
      case nested::kInt: add(field.int64()); break;
      case nested::kReal: add(field.real()); break;
      case nested::kString: add(context_.text(field.bytes())); break;
      case nested::kEntry:
        if (entries == keys.size()) throw_malformed("a value of a dictionary has no key");
        descend(".", keys[entries++], read_inner);
        break;
      case nested::kElement: descend("", subscript(elements++), read_inner); break;
      default: break;
    }
  }
}

void Annotations::read_json(std::string_view text) {
  const bool is_json = json_.flatten(text, context_, [&](std::string_view path, ArgValue value) {
    descend("", path, [&] { add(value); });
  });
  if (!is_json) add(context_.text(text));
}

void Annotations::add_source(std::string_view key, const SourceLocation& source) {
  name_ = context_.text(key);
  if (source.file) descend(".", "file_name", [&] { add(source.file); });
  if (source.function) descend(".", "function_name", [&] { add(source.function); });
  if (source.line) descend(".", "line_number", [&] { add(*source.line); });
}

void Annotations::add_interned_source(std::string_view key, uint64_t iid) {
  const auto source = state_->sources.find(iid);
  if (source != state_->sources.end()) add_source(key, source->second);
}

}  // namespace weft::pftrace
