#include "sdk/run_time_site.h"

#include "sdk/gates.h"

namespace weft::sdk {

bool RunTimeSite::decide(const weft_arg* args, unsigned count, int level) {
  if (!weft_recording()) return false;
  if (args == nullptr) count = 0;
  const unsigned kept = count <= kMostArguments ? count : kMostArguments - 1;
  for (unsigned i = 0; i < kept; ++i) add(args[i]);
  if (kept < count) add({"args_left_out", WEFT_ARG_INT, {.i = count - kept}});
  *keys_end_ = '\0';
  return decide_site(site_, Share::kDynamicName) <= level;
}

void RunTimeSite::add(const weft_arg& arg) {
  uint64_t& value = values_[shape_++ & ~unsigned{WEFT_HAS_TEXT_}];
  if (arg.type == WEFT_ARG_STR) {
    *keys_end_++ = 's';
    value = weft_text_(arg.value.s);
    shape_ |= WEFT_HAS_TEXT_;
  } else if (arg.type == WEFT_ARG_DOUBLE) {
    *keys_end_++ = 'd';
    value = weft_double_(arg.value.d);
  } else {
    *keys_end_++ = 'i';
    value = weft_int_(arg.value.i);
  }
  keys_end_ += format::copy_text(arg.key, SIZE_MAX, keys_end_, kMostKeyBytes);
  *keys_end_++ = '\0';
}

}  // namespace weft::sdk
