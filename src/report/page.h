#pragma once

#include <string>
#include <string_view>

namespace weft::report {

/// The HTML. Data goes in deflated and in base64, so that no name can ever be markup.
class Page {
 public:
  /// The program finds it by its `role`.
  void embed(std::string_view role, std::string_view bytes);
  std::string finish() &&;

 private:
  std::string data_;
};

/// The page that hands "trace.pftrace", from beside itself, to a Perfetto UI.
std::string perfetto_handover_page();

}  // namespace weft::report
