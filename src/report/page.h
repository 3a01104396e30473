#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::report {

/// The HTML. Data goes in deflated and in base64, so that no name can ever be markup.
class Page {
 public:
  Page();

  /// The program finds the bytes of all `pieces` by their `role`.
  void embed(std::string_view role, std::span<const std::string> pieces);
  /// The text, in pieces.
  std::vector<std::string> finish() &&;

 private:
  std::vector<std::string> text_;
};

/// The page that hands "trace.pftrace", from beside itself, to a Perfetto UI.
std::string perfetto_handover_page();

}  // namespace weft::report
