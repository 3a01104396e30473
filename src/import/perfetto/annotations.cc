#include "import/perfetto/annotations.h"

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

void check_key(size_t bytes) {
  if (bytes > limits::kKeyBytes) {
    throw BadPacket{"event_beyond_limit", "an argument's key of over 4 KiB"};
  }
}

}  // namespace

ArgSetId Annotations::read(std::span<const Annotation> annotations, const IncrementalState& state) {
  set_ = {};
  key_bytes_ = 0;
  for (const Annotation& annotation : annotations) {
    find_key(annotation, state);
    read_value(annotation.value, state);
  }
  return set_;
}

void Annotations::find_key(const Annotation& annotation, const IncrementalState& state) {
  const WireField& name = annotation.name;
  if (annotation.depth == 0) [[likely]] {
    path_.clear();
    name_ = state.annotation_names.text_of(name, context_);
    return;
  }
  path_.resize(path_sizes_[annotation.depth - 1]);
  if (name.tag == Annotation::kPosition) {
    path_.append("[").append(std::to_string(name.value)).append("]");
  } else {
    path_.append(".").append(
        is_sized(name.tag) ? name.bytes()
                           : context_.builder[state.annotation_names.text_of(name, context_)]);
  }
  check_key(path_sizes_[annotation.depth] = path_.size());
}

void Annotations::read_value(const WireField& field, const IncrementalState& state) {
  namespace tags = proto::annotation;
  const auto add_interned_source = [&](std::string_view name, uint64_t iid) {
    const auto source = state.sources.find(iid);
    if (source != state.sources.end()) add_source(name, source->second);
  };
  switch (field.tag) {
    case tags::kBool: return add(int64_t{field.value != 0});
    case tags::kUint:
    case tags::kInt:
    case tags::kPointer: return add(field.int64());
    case tags::kReal: return add(field.real());
    case tags::kString: return add(context_.text(field.bytes()));
    case tags::kStringIid:
      if (const StringId text = state.annotation_strings.find(field.value, context_)) add(text);
      return;
    case tags::kJson:
      if (!json_.flatten(field.bytes(), context_,
                         [&](std::string_view path, ArgValue value) { add(value, path); })) {
        add(context_.text(field.bytes()));
      }
      return;
    case tags::kProto: return context_.builder.count("typed_argument_not_read");
    case proto::event::kSource:
      return add_source("source", SourceLocation::parse(field.bytes(), context_));
    case proto::event::kSourceIid: return add_interned_source("source", field.value);
    case proto::event::kTaskExecution:
      return add_interned_source(
          "task.posted_from", find_field(field.bytes(), proto::task_execution::kSourceIid).value);
    default: return;
  }
}

void Annotations::add_source(std::string_view name, const SourceLocation& source) {
  name_ = context_.text(name);
  if (source.file) add(source.file, ".file_name");
  if (source.function) add(source.function, ".function_name");
  if (source.line) add(*source.line, ".line_number");
}

[[gnu::always_inline]] inline void Annotations::add(const ArgValue& value, std::string_view step) {
  const StringId key = name_ && path_.empty() && step.empty() ? name_ : spell_key(step);
  if (!set_) set_ = context_.builder.begin_args();
  context_.builder.add_arg(key, value);
}

StringId Annotations::spell_key(std::string_view step) {
  key_.assign(context_.builder[name_]).append(path_).append(step);
  check_key(key_.size());
  key_bytes_ += key_.size();
  if (key_bytes_ > limits::kAllKeysBytes) {
    throw BadPacket{"event_beyond_limit", "so many arguments that their keys take over 8 MiB"};
  }
  return context_.text(key_);
}

}  // namespace weft::pftrace
