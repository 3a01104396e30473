// The program behind tools/perfetto-query: perfetto_query LIBRARY TRACE [SQL...]
//
// It calls Chromium's test interface to Perfetto's trace processor. That library is built with
// libc++ and comes with no headers, so the few types that cross over are spelled out here.
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <span>
#include <string>
#include <string_view>

namespace {

constexpr int kRejected = 1;  // the trace or a query
constexpr int kCannotRun = 2;

/// libc++'s std::vector.
template <typename Value>
struct Vector {
  Value* first;
  Value* last;
  Value* end_of_storage;

  Value* begin() const { return first; }
  Value* end() const { return last; }
};

/// libc++'s std::string, on a little-endian machine. A short one has its size in bits 1 to 7, and
/// its text from the second byte on.
struct String {
  static constexpr size_t kIsLong = 1;

  size_t capacity;
  size_t size;
  const char* data;

  static String borrow(std::string_view text) {
    return {(text.size() + 16) | kIsLong, text.size(), text.data()};
  }
  std::string_view view() const {
    if ((capacity & kIsLong) != 0) return {data, size};
    return {reinterpret_cast<const char*>(this) + 1, (capacity & 0xff) >> 1};
  }
};

struct QueryResult {
  Vector<Vector<String>> rows;
  String error;
};

/// absl::Status.
struct Status {
  uintptr_t representation;

  // Having a destructor makes it return through memory, as the real one does.
  ~Status() {}
  bool ok() const { return representation == 1; }
};

/// base::test::TestTraceProcessorImpl.
class Processor {
 public:
  explicit Processor(const char* library) : library_(dlopen(library, RTLD_NOW | RTLD_DEEPBIND)) {
    if (library_ == nullptr) errx(kCannotRun, "%s", dlerror());
    find<void(void*)>("_ZN4base4test22TestTraceProcessorImplC1Ev")(object_);
  }

  bool parse(std::span<char> trace) {
    char* end = trace.data() + trace.size();
    const Vector<char> bytes{trace.data(), end, end};
    const auto parse_trace = find<Status(void*, const Vector<char>*)>(
        "_ZN4base4test22TestTraceProcessorImpl10ParseTraceERKNSt3__16vectorIcNS2_9allocatorIcEEEE");
    return parse_trace(object_, &bytes).ok();
  }

  /// The result is never freed.
  QueryResult query(std::string_view sql) const {
    const String text = String::borrow(sql);
    const auto execute_query = find<QueryResult(const void*, const String*)>(
        "_ZNK4base4test22TestTraceProcessorImpl12ExecuteQueryERKNSt3__112basic_stringIcNS2_"
        "11char_traitsIcEENS2_9allocatorIcEEEE");
    return execute_query(object_, &text);
  }

 private:
  template <typename Function>
  Function* find(const char* symbol) const {
    void* address = dlsym(library_, symbol);
    if (address == nullptr) errx(kCannotRun, "the library's interface has changed: no %s", symbol);
    return reinterpret_cast<Function*>(address);
  }

  void* library_;
  alignas(std::max_align_t) std::byte object_[256] = {};  // far more than it takes
};

void load(Processor& processor, const char* path) {
  const int file = open(path, O_RDONLY);
  struct stat status{};
  if (file < 0 || fstat(file, &status) != 0) err(kCannotRun, "%s", path);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) errx(kRejected, "%s is empty", path);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (bytes == MAP_FAILED) err(kCannotRun, "%s", path);
  if (!processor.parse({static_cast<char*>(bytes), size})) errx(kRejected, "%s is rejected", path);
  munmap(bytes, size);
}

void print(const QueryResult& result) {
  if (const std::string_view error = result.error.view(); !error.empty()) {
    errx(kRejected, "%.*s", static_cast<int>(error.size()), error.data());
  }
  for (const Vector<String>& row : result.rows) {
    for (const String& cell : row) {
      if (&cell != row.begin()) std::putchar('\t');
      std::fwrite(cell.view().data(), 1, cell.view().size(), stdout);
    }
    std::putchar('\n');
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) errx(kCannotRun, "usage: perfetto-query TRACE [SQL...]");
  Processor processor(argv[1]);
  load(processor, argv[2]);
  for (const char* sql : std::span(argv + 3, argv + argc)) print(processor.query(sql));
  for (std::string sql; argc == 3 && std::getline(std::cin, sql); std::fflush(stdout)) {
    print(processor.query(sql));
  }
}
