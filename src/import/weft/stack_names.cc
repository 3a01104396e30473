#include "import/weft/stack_names.h"

namespace weft {

void StackNames::read(Record& record, TraceBuilder& builder) {
  const auto [number, binary] = record.payload.read<format::PlaceHead>();
  const auto text_or_none = [&] {
    const std::string_view text = record.text();
    return text.empty() ? StringId() : builder.text(text);
  };
  if (record.head.type == format::RecordType::kBinary) {
    const format::Word flags = record.word();
    const bool is_kernel = (flags & format::kKernelBinary) != 0;
    if ((flags & format::kSourceFile) != 0) source_files.insert(number);
    binaries[number] = {builder.text(record.text()), text_or_none(), is_kernel};
  } else if (record.head.type == format::RecordType::kCodeName) {
    texts[number] = text_or_none();
  } else {
    Place place{binary, record.word()};
    place.levels.resize(record.payload.rest().size() / sizeof(format::PlaceLevel));
    for (format::PlaceLevel& level : place.levels)
      level = record.payload.read<format::PlaceLevel>();
    places[number] = std::move(place);
  }
}

}  // namespace weft
