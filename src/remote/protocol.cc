#include "remote/protocol.h"

#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "base/number.h"

namespace weft::remote {
namespace {

struct FrameHead {
  uint32_t type;
  uint32_t bytes;
};

constexpr uint32_t kLargestPayload = 64 << 20;

Error nonsense() { return Error("what came over the link makes no sense"); }

/// Walks a structure's members, to write them as fields or to read them back.
class FieldWriter {
 public:
  void operator()(const std::string& text) { fields.push_back(text); }
  template <typename Number>
    requires std::is_scalar_v<Number>
  void operator()(Number number) {
    fields.push_back(std::to_string(static_cast<int64_t>(number)));
  }
  void operator()(const std::pair<std::string, std::string>& pair) {
    fields.insert(fields.end(), {pair.first, pair.second});
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) {
    (*this)(items.size());
    for (const Item& item : items) (*this)(item);
  }

  std::vector<std::string> fields;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view payload) : fields_(split_fields(payload)) {}

  void operator()(std::string& text) {
    if (next_ == fields_.size()) throw nonsense();
    text = std::move(fields_[next_++]);
  }
  template <typename Number>
    requires std::is_scalar_v<Number>
  void operator()(Number& number) {
    std::string text;
    (*this)(text);
    number = static_cast<Number>(parse_as<int64_t>(text).value_or(0));
  }
  void operator()(std::pair<std::string, std::string>& pair) {
    (*this)(pair.first);
    (*this)(pair.second);
  }
  template <typename Item>
  void operator()(std::vector<Item>& items) {
    size_t count = 0;
    for ((*this)(count); count != 0; --count) (*this)(items.emplace_back());
  }

 private:
  std::vector<std::string> fields_;
  size_t next_ = 0;
};

void walk(auto&& visit, auto&... members) { (visit(members), ...); }

void walk_job(auto&& visit, auto& job) {
  walk(visit, job.options, job.command, job.attached, job.workdir, job.has_terminal,
       job.link_timeout, job.stem, job.next_number, job.taken_numbers, job.can_split, job.tracebox,
       job.backend, job.tracebox_config, job.traces_bpu);
}

}  // namespace

std::string encode_frame(FrameType type, std::string_view payload) {
  const FrameHead head{static_cast<uint32_t>(type), static_cast<uint32_t>(payload.size())};
  return std::string(reinterpret_cast<const char*>(&head), sizeof head).append(payload);
}

bool FrameReader::fill_from(int descriptor) {
  char bytes[64 * kKiB];
  const ssize_t count = read(descriptor, bytes, sizeof bytes);
  if (count > 0) bytes_.append(bytes, static_cast<size_t>(count));
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

std::optional<Frame> FrameReader::next() {
  FrameHead head{};
  if (bytes_.size() - taken_ >= sizeof head) {
    std::memcpy(&head, bytes_.data() + taken_, sizeof head);
    if (head.type > static_cast<uint32_t>(FrameType::kExit) || head.bytes > kLargestPayload)
      throw nonsense();
    if (bytes_.size() - taken_ - sizeof head >= head.bytes) {
      taken_ += sizeof head + head.bytes;
      return Frame{static_cast<FrameType>(head.type),
                   bytes_.substr(taken_ - head.bytes, head.bytes)};
    }
  }
  bytes_.erase(0, taken_);
  taken_ = 0;
  return std::nullopt;
}

std::string join_fields(std::span<const std::string> fields) {
  std::string payload;
  for (const std::string& field : fields) payload.append(field.c_str()).push_back('\0');
  return payload;
}

std::vector<std::string> split_fields(std::string_view payload) {
  std::vector<std::string> fields;
  for (size_t end = 0; (end = payload.find('\0')) != payload.npos; payload.remove_prefix(end + 1))
    fields.emplace_back(payload.substr(0, end));
  return fields;
}

std::string Job::encode() const {
  FieldWriter writer;
  walk_job(writer, *this);
  return join_fields(writer.fields);
}

Job Job::decode(std::string_view payload) {
  Job job;
  walk_job(FieldReader(payload), job);
  return job;
}

std::string Outcome::encode() const {
  FieldWriter writer;
  walk(writer, contents, why_void, problems);
  return join_fields(writer.fields);
}

Outcome Outcome::decode(std::string_view payload) {
  Outcome outcome;
  walk(FieldReader(payload), outcome.contents, outcome.why_void, outcome.problems);
  return outcome;
}

}  // namespace weft::remote
