#include "capture/files/numbered_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/checksum.h"
#include "capture/files/block_writer.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using namespace format;

/// Not open unless it is an ordinary file: a foreign name may be that of a link, pipe or device.
File open_ordinary(const std::string& path, int access) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {open(path.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), path};
}

std::optional<BlockHeader> label_of(const File& file) {
  BlockHeader label{};
  constexpr off_t kSize = sizeof label;
  const off_t size = lseek(file.descriptor(), 0, SEEK_END);
  if (pread(file.descriptor(), &label, kSize, size - kSize) != kSize ||
      label.header_crc != checksum(&label, offsetof(BlockHeader, header_crc)) ||
      label.kind != kLabelBlock) {
    return std::nullopt;
  }
  return label;
}

std::string identity_of(const std::string& output) {
  const fs::path stem = fs::absolute(stem_of(output));
  std::error_code shows_in_the_file;
  return (fs::weakly_canonical(stem.parent_path(), shows_in_the_file) / stem.filename())
      .concat(fs::path(output).extension().string());
}

}  // namespace

std::string stem_of(const std::string& output) {
  std::error_code missing;
  if (output.empty() || output.starts_with("/dev/std") || fs::is_other(output, missing))
    return "trace";
  return fs::path(output).replace_extension();
}

std::string numbered_path(const std::string& stem, uint32_t number) {
  return fmt::format("{}-{:03}.weft", stem, number);
}

NumberedFiles::NumberedFiles(const std::string& output, bool rotates)
    : stem_(stem_of(output)), identity_(identity_of(output)), rotates_(rotates) {}

uint64_t NumberedFiles::place_of(uint32_t number) const {
  return name_id(fmt::format("{}/{}", identity_, number).c_str());
}

std::optional<Label> NumberedFiles::own_label(uint32_t number) const {
  const auto label = label_of(open_ordinary(path_of(number), O_RDONLY));
  if (!label || label->clock != place_of(number)) return std::nullopt;
  return Label{label->flags};
}

void NumberedFiles::write_label(const File& file, uint64_t offset, const BlockHeader& last,
                                Label label, uint32_t number) const {
  lseek(file.descriptor(), static_cast<off_t>(offset), SEEK_SET);
  BlockWriter(file, {.capture = last.capture, .number = last.number - 1})
      .add({.header{
          .kind = kLabelBlock, .flags = static_cast<uint16_t>(label), .clock = place_of(number)}});
}

std::vector<uint32_t> NumberedFiles::taken_numbers() const {
  std::vector<uint32_t> numbers;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(stem_).parent_path(), unreadable)) {
    const std::string name = entry.path().filename();
    uint32_t number = 0;
    std::from_chars(name.data() + (name.rfind('-') + 1), name.data() + name.size(), number);
    if (number != 0 && fs::path(path_of(number)).filename() == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

uint32_t NumberedFiles::next_number() {
  if (!last_number_) {
    const std::vector<uint32_t> taken = taken_numbers();
    const auto highest =
        std::find_if(taken.rbegin(), taken.rend(), [&](uint32_t number) { return is_own(number); });
    last_number_ = highest != taken.rend() ? *highest : 0;
  }
  while (name_is_taken(path_of(++*last_number_))) {
  }
  return *last_number_;
}

uint32_t NumberedFiles::add(OutputFile& file, const BlockHeader& last, Label label) {
  for (const uint64_t end = file.file().size();;) {
    const uint32_t number = next_number();
    write_label(file.file(), end, last, label, number);
    // What made a snapshot worth keeping may well end in a power cut.
    if (label == Label::kSnapshot) fdatasync(file.file().descriptor());
    if (file.commit_as(path_of(number))) return number;
  }
}

void NumberedFiles::label_as_last_part(const File& file, const BlockHeader& last) const {
  write_label(file, file.size(), last, Label::kLastPart, 0);
}

/// Where it came from does not matter, since it would else be replaced.
std::optional<BlockHeader> NumberedFiles::end_of_last_part(const File& file) const {
  if (const auto label = label_of(file); label && Label{label->flags} == Label::kLastPart)
    return label;
  if (!rotates_ || file.descriptor() < 0) return std::nullopt;
  std::optional<BlockHeader> last;
  scan_blocks(file, [&](const BlockHeader& header, uint64_t) { last = header; });
  return last;
}

bool NumberedFiles::is_last_part(const std::string& path) const {
  return end_of_last_part(open_ordinary(path, O_RDWR)).has_value();
}

std::optional<uint32_t> NumberedFiles::add_last_part(const std::string& path) {
  const File file = open_ordinary(path, O_RDWR);
  const auto last = end_of_last_part(file);
  if (!last) return std::nullopt;
  uint32_t number = next_number();
  while (!rename_to_new(path, path_of(number))) number = next_number();
  // Only now. If we are killed in between, the file is foreign, and so stays.
  write_label(file, file.size() - (label_of(file) ? sizeof *last : 0), *last, Label::kLastPart,
              number);
  return number;
}

std::optional<uint32_t> NumberedFiles::copy_last_part(const std::string& path) {
  const File file = open_ordinary(path, O_RDONLY);
  const auto last = end_of_last_part(file);
  if (!last) return std::nullopt;
  OutputFile copy(stem_ + "-copy.weft", Readers::kOwner);
  const uint64_t end = file.size() - (label_of(file) ? sizeof *last : 0);
  std::vector<std::byte> piece;
  for (uint64_t offset = 0; offset < end; offset += piece.size()) {
    piece.resize(std::min(end - offset, kMiB));
    file.read_at(offset, piece);
    copy.file().write(piece);
  }
  return add(copy, *last, Label::kLastPart);
}

void NumberedFiles::adopt_existing(Series& parts, Series& snapshots) const {
  for (const uint32_t number : taken_numbers()) {
    if (const auto label = own_label(number))
      (label == Label::kSnapshot ? snapshots : parts).numbers.push_back(number);
  }
}

void NumberedFiles::add_to(Series& series, uint32_t number) const {
  ++series.written;
  if (series.keep == SIZE_MAX && series.numbers.size() > 1) series.numbers.pop_back();
  series.numbers.push_back(number);
  trim(series);
}

void NumberedFiles::trim(Series& series) const {
  for (; series.numbers.size() > series.keep; series.numbers.pop_front()) {
    // Something else may have taken its name by now.
    const uint32_t oldest = series.numbers.front();
    if (is_own(oldest) && unlink(path_of(oldest).c_str()) == 0) ++series.removed;
  }
}

}  // namespace weft
