#include "import/weft/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/progress.h"
#include "format/label.h"
#include "import/weft/absent_parts.h"
#include "import/weft/block_file.h"
#include "import/weft/buffer_file.h"
#include "import/weft/capture_reader.h"
#include "import/weft/dump_file.h"

namespace weft {
namespace {

bool is_dump(const File& file) { return !is_weft_file(file) && is_dump_file(file); }

bool is_label(const Block& block) { return block.header.kind == format::kLabelBlock; }

/// The blocks of each capture, in order and once each, however they were spread over the files.
std::vector<std::vector<Block>> gather_captures(std::span<const File> files, TraceBuilder& builder,
                                                std::map<const File*, uint64_t>& damage,
                                                std::vector<Block>& labels) {
  std::vector<std::vector<Block>> captures;
  std::map<uint32_t, size_t> positions;
  for (const File& file : files) {
    BlockList list = is_buffer_file(file) ? BlockList{read_buffer_file(file)}
                     : is_dump(file)      ? BlockList{read_dump_file(file, builder)}
                                          : list_blocks(file);
    std::ranges::copy_if(list.blocks, std::back_inserter(labels), is_label);
    std::erase_if(list.blocks, is_label);
    builder.count("bytes_unreadable", static_cast<int64_t>(list.stray_bytes));
    if (list.stray_bytes != 0) damage[&file] = list.first_stray_offset;
    if (list.blocks.empty()) {
      throw Error(fmt::format("{} is cut short: it ends within its first block", file.name()));
    }
    for (const Block& block : list.blocks) {
      const auto [position, is_new] = positions.try_emplace(block.header.capture, captures.size());
      if (is_new) captures.emplace_back();
      if (&block == list.blocks.data() && is_new) captures.back().reserve(list.blocks.size());
      captures[position->second].push_back(block);
    }
  }
  const auto number = [](const Block& block) { return block.header.number; };
  for (std::vector<Block>& blocks : captures) {
    if (!std::ranges::is_sorted(blocks, {}, number)) std::ranges::stable_sort(blocks, {}, number);
    blocks.erase(std::ranges::unique(blocks, {}, number).begin(), blocks.end());
  }
  return captures;
}

/// The largest capture stays whole. Returns whether there were any.
bool leave_out_copies(std::list<CaptureReader>& captures) {
  if (captures.size() == 1) return false;
  std::vector<CaptureReader*> by_size;
  for (CaptureReader& capture : captures) by_size.push_back(&capture);
  std::ranges::stable_sort(by_size, std::greater(), &CaptureReader::block_count);
  std::set<CaptureReader::BlockIdentity> known;
  bool any = false;
  for (CaptureReader* capture : by_size) any = capture->leave_out_copies(known) || any;
  return any;
}

/// A capture of programs alone takes the scheduler's events of the one that ran longest beside it.
void share_kernels(std::list<CaptureReader>& captures) {
  std::vector<CaptureReader*> witnesses;
  for (CaptureReader& capture : captures) {
    if (capture.has_switches()) witnesses.push_back(&capture);
  }
  for (CaptureReader& capture : captures) {
    if (witnesses.empty() || capture.has_switches() || capture.has_only_cores()) continue;
    const auto shared = [&](const CaptureReader* other) {
      return capture.time_shared_with(*other);
    };
    CaptureReader* witness = std::ranges::max(witnesses, {}, shared);
    if (shared(witness) > 0) capture.borrow_kernel_of(*witness);
  }
}

/// Only where every capture asks for it, since one window serves all.
Window narrow(Window window, const std::list<CaptureReader>& captures, Timestamp origin) {
  window.keeps_slices_aside = false;
  if (!window.from && std::ranges::all_of(captures, &CaptureReader::is_cut_at_start))
    window.from = 0;
  Timestamp to = origin;
  for (const CaptureReader& capture : captures)
    to = std::max(to, capture.kept_to().value_or(kLatestRecorded));
  if (to != kLatestRecorded) window.to = std::min(to - origin, window.to.value_or(kMaxDuration));
  return window;
}

/// With `only_slices`, it needs to read no more than the slices of those names.
Window read_captures(std::span<const File> files, const Window& window,
                     const HashSet<StringId>* only_slices, TraceBuilder& builder) {
  BlockDecoder decoder;
  std::map<const File*, uint64_t> damage;
  std::vector<Block> labels;
  std::list<CaptureReader> captures;
  std::map<const CaptureReader*, AbsentParts> absent;
  uint64_t bytes = 0;
  Timestamp origin = kLatestRecorded;
  for (std::vector<Block>& blocks : gather_captures(files, builder, damage, labels)) {
    const AbsentParts absent_here = AbsentParts::of(blocks, labels, decoder);
    const auto damaged = damage.find(blocks.front().file);
    CaptureReader& capture = captures.emplace_back(
        std::move(blocks), damaged == damage.end() ? std::nullopt : std::optional(damaged->second),
        decoder, builder);
    absent[&capture] = absent_here;
    origin = std::min(origin, capture.start());
    if (builder.time_base().boot_id.empty()) builder.time_base() = capture.time_base();
  }

  if (is_dump(files.front())) builder.time_base() = {};
  if (leave_out_copies(captures)) {
    builder.warn(
        "a snapshot overlaps another of the files; what they share is read once, but their threads "
        "and frames are not joined");
  }

  const Window kept = narrow(window, captures, origin);
  for (CaptureReader& capture : captures) {
    if (only_slices != nullptr) capture.want_only_slices(*only_slices);
    bytes += capture.choose_blocks(window, origin);
  }
  Progress progress("reading " + files.front().name(), bytes);
  uint64_t done = 0;
  builder.set_bounds(origin, origin, origin);
  Timestamp last_end = origin;
  share_kernels(captures);
  captures.sort([](const CaptureReader& left, const CaptureReader& right) {
    return std::pair(left.has_only_cores(), left.borrows_kernel()) <
           std::pair(right.has_only_cores(), right.borrows_kernel());
  });
  // What weft serve has of devices joins the largest recording of programs.
  const auto first_guest = std::ranges::find_if(std::next(captures.begin()), captures.end(),
                                                &CaptureReader::has_only_cores);
  const CaptureReader* host =
      &*std::ranges::max_element(captures.begin(), first_guest, {}, &CaptureReader::block_count);
  std::vector<CaptureReader*> guests;
  for (auto guest = first_guest; guest != captures.end(); ++guest) guests.push_back(&*guest);
  std::vector<CaptureSpan> spans;
  for (CaptureReader& capture : std::ranges::subrange(captures.begin(), first_guest)) {
    const Timestamp end =
        capture.read_chunks([&](uint64_t block_bytes) { progress.update(done += block_bytes); },
                            &capture == host ? guests : std::vector<CaptureReader*>());
    last_end = std::max(last_end, end);
    spans.push_back({capture.start(), end, absent[&capture]});
  }
  builder.set_bounds(origin, origin, last_end);
  account_for_absent_parts(spans, files.size() > 1, builder);
  return kept;
}

/// Only few ask for them, so they are read then.
void offer_slices(std::span<const File> files, Outside& outside) {
  const auto copies = std::make_shared<std::vector<File>>();
  for (const File& file : files) copies->push_back(file.duplicate());
  outside.slices_named = [copies](const Trace& cut, std::span<const StringId> names) {
    TraceBuilder builder;
    HashSet<StringId> wanted;
    for (const StringId name : names) wanted.insert(builder.text(cut.strings[name]));
    const Window kept = read_captures(*copies, {}, &wanted, builder);
    builder.remove_if<Slice>([&](SliceId id) { return !wanted.contains(builder[id].name); });
    return std::move(builder).finish(kept);
  };
}

}  // namespace

bool is_weft_file(const File& file) {
  char start[sizeof format::kBlockMagic] = {};
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  return std::ranges::equal(start, format::kBlockMagic) || is_buffer_file(file) ||
         find_block(file, 0, kMiB);
}

bool begins_weft_file(std::string_view head) {
  // Blocks and buffers begin alike.
  return head.starts_with(std::string_view(format::kBlockMagic, sizeof format::kBlockMagic - 1));
}

WeftOrigin origin_of_weft_file(const File& file) {
  const auto first = is_buffer_file(file) ? std::nullopt : find_block(file, 0, kMiB);
  if (!first) return {};
  BlockDecoder decoder;
  TraceBuilder scratch;
  return {CaptureReader({*first}, std::nullopt, decoder, scratch).time_base().boot_id,
          first->header.capture};
}

Window read_weft_files(std::span<const File> files, const Window& window, TraceBuilder& builder) {
  if (!window.is_whole()) offer_slices(files, builder.outside());
  return read_captures(files, window, nullptr, builder);
}

}  // namespace weft
