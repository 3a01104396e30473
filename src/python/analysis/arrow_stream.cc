#include "python/analysis/arrow_stream.h"

#include <cerrno>
#include <deque>
#include <new>
#include <tuple>
#include <utility>

#include "analysis/sql/printers.h"
#include "base/parallel.h"
#include "python/analysis/arrow_abi.h"
#include "python/analysis/run_job.h"

namespace weft::python {
namespace {

using Kind = sql::ResultColumn::Kind;

constexpr const char* kStreamCapsule = "arrow_array_stream";

/// Releases a struct of Arrow's, unless a consumer has moved it away.
template <typename Struct>
struct Owned : Struct {
  Owned() : Struct() {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

/// Makes `target` the owner of a new `Data`, which its pointers may then point into.
template <typename Data, typename Struct>
Data& attach_data(Struct& target) {
  target = {.release =
                [](Struct* self) {
                  delete static_cast<Data*>(self->private_data);
                  self->release = nullptr;
                },
            .private_data = std::make_unique<Data>().release()};
  return *static_cast<Data*>(target.private_data);
}

template <typename Struct>
struct Children {
  std::deque<Owned<Struct>> structs;
  std::vector<Struct*> pointers;

  void give_to(Struct& parent, size_t count) {
    while (pointers.size() < count) pointers.push_back(&structs.emplace_back());
    parent.n_children = std::ssize(pointers);
    parent.children = pointers.data();
  }
};

const char* format_of(Kind kind) {
  switch (kind) {
    case Kind::kNull: return "n";
    case Kind::kInteger: return "l";
    case Kind::kReal: return "g";
    case Kind::kBlob: return "Z";
    default: return "U";
  }
}

void export_schema(const Columns& columns, ArrowSchema& schema) {
  attach_data<Children<ArrowSchema>>(schema).give_to(schema, columns.size());
  schema.format = "+s";
  schema.name = "";
  for (size_t i = 0; i < columns.size(); ++i) {
    ArrowSchema& field = *schema.children[i];
    const std::string& name = attach_data<std::string>(field) = columns[i]->name();
    field.name = name.c_str();
    field.format = format_of(columns[i]->kind());
    field.flags = ArrowSchema::kNullable;
  }
}

struct ColumnBuffers {
  std::shared_ptr<const sql::ResultColumn> numbers;
  std::vector<uint8_t> validity;  // a bit for each row, set unless it is NULL
  Pages offsets;
  Pages bytes;
  std::vector<const void*> addresses;

  /// Returns how many are NULL.
  int64_t add_validity(std::span<const Kind> kinds) {
    const int64_t nulls = std::ranges::count(kinds, Kind::kNull);
    validity.resize(kinds.size() / 8 + 1, nulls == 0 ? UINT8_MAX : 0);
    if (nulls != 0 && nulls != std::ssize(kinds)) {
      for (size_t row = 0; row < kinds.size(); ++row) {
        validity[row / 8] |= (kinds[row] != Kind::kNull ? 1 : 0) << row % 8;
      }
    }
    addresses.push_back(validity.data());
    return nulls;
  }

  void add_bytes(const sql::ResultColumn& column) {
    const std::span ends = offsets.array_of<size_t>(column.size() + 1);
    std::span room = bytes.array_of<char>(1);
    std::string printed;
    for (size_t row = 0; row < column.size(); ++row) {
      const sql::Value value = column.value(row);
      std::string_view cell;
      if (const auto* text = std::get_if<std::string_view>(&value)) {
        cell = *text;
      } else if (column.kinds()[row] != Kind::kNull) {
        cell = column.kind() == Kind::kBlob ? std::get<sql::Blob>(value).bytes
                                            : std::string_view(printed = to_text(value));
      }
      ends[row + 1] = ends[row] + cell.size();
      if (ends[row + 1] > room.size()) room = bytes.array_of<char>(2 * ends[row + 1]);
      cell.copy(room.data() + ends[row], cell.size());
    }
    addresses.push_back(offsets.data());
    addresses.push_back(bytes.data());
  }
};

void export_column(const std::shared_ptr<const sql::ResultColumn>& column, ArrowArray& array) {
  auto& buffers = attach_data<ColumnBuffers>(array);
  array.length = array.null_count = static_cast<int64_t>(column->size());
  if (column->kind() == Kind::kNull) return;
  array.null_count = buffers.add_validity(column->kinds());
  if (column->kind() == Kind::kInteger || column->kind() == Kind::kReal) {
    buffers.numbers = column;
    buffers.addresses.push_back(column->cells().data());
  } else {
    buffers.add_bytes(*column);
  }
  array.n_buffers = std::ssize(buffers.addresses);
  array.buffers = buffers.addresses.data();
}

void export_batch(const Columns& columns, ArrowArray& batch) {
  struct Data : Children<ArrowArray> {
    const void* no_validity = nullptr;
  };
  auto& data = attach_data<Data>(batch);
  data.give_to(batch, columns.size());
  batch.length = columns.empty() ? 0 : static_cast<int64_t>(columns.front()->size());
  batch.n_buffers = 1;
  batch.buffers = &data.no_validity;
  in_parallel(columns.size(), [&](size_t i) { export_column(columns[i], *batch.children[i]); });
}

struct Stream {
  std::shared_ptr<const Columns> columns;
  Owned<ArrowArray> batch;
};

int give_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  try {
    Owned<ArrowSchema> schema;
    export_schema(*static_cast<Stream*>(stream->private_data)->columns, schema);
    *out = std::exchange<ArrowSchema>(schema, {});
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

/// The second call gives a released array, which marks the end.
int give_batch(ArrowArrayStream* stream, ArrowArray* out) {
  *out = std::exchange<ArrowArray>(static_cast<Stream*>(stream->private_data)->batch, {});
  return 0;
}

}  // namespace

Object arrow_stream_of(const std::shared_ptr<const Columns>& columns) {
  auto stream = result_of_job([columns] {
    auto made = std::make_unique<Owned<ArrowArrayStream>>();
    auto& data = attach_data<Stream, ArrowArrayStream>(*made);
    data.columns = columns;
    export_batch(*columns, data.batch);
    made->get_schema = give_schema;
    made->get_next = give_batch;
    made->get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
    return made;
  });
  Object capsule = own(PyCapsule_New(stream.get(), kStreamCapsule, [](PyObject* dying) {
    delete static_cast<Owned<ArrowArrayStream>*>(PyCapsule_GetPointer(dying, kStreamCapsule));
  }));
  std::ignore = stream.release();
  return capsule;
}

}  // namespace weft::python
