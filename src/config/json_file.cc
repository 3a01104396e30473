#include "config/json_file.h"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "base/text.h"

namespace weft {

std::string plain_key(const std::string& key) { return to_lower(trim(key)); }

nlohmann::json parse_json(const ConfigFile& file,
                          const std::function<void(const std::string&, int, int)>& see_key) {
  using Event = nlohmann::json::parse_event_t;
  // The library tells no positions, but it reads no further than the token that it reports.
  std::istringstream stream(file.text());
  size_t counted = 0;
  int line = 1;
  const auto current_line = [&] {
    const auto position =
        static_cast<size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted + 1 < position; ++counted) line += file.text()[counted] == '\n' ? 1 : 0;
    return line;
  };
  std::vector<std::set<std::string>> keys_of_open_objects;
  const auto check = [&](int depth, Event event, const nlohmann::json& token) {
    if (depth > ConfigFile::kMaxNesting) {
      throw file.error(current_line(),
                       fmt::format("values nest over {} deep", ConfigFile::kMaxNesting));
    }
    if (event == Event::object_start) keys_of_open_objects.emplace_back();
    if (event == Event::object_end) keys_of_open_objects.pop_back();
    if (event == Event::key) {
      const std::string key = plain_key(token.get<std::string>());
      if (!keys_of_open_objects.back().insert(key).second)
        throw file.error(current_line(), fmt::format("{} is given twice; keep one", key));
      if (see_key) see_key(key, depth, current_line());
    }
    // With a callback, the library takes quadratic time over an array of objects that it keeps.
    return event != Event::object_end;
  };
  try {
    std::ignore =
        nlohmann::json::parse(stream, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    return nlohmann::json::parse(file.text(), nullptr, true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    const size_t cause = what.find(" - ");
    throw file.error(
        current_line(),
        fmt::format("this is not JSON: {}",
                    what.substr(cause != what.npos ? cause + 3 : what.find("] ") + 2, 160)));
  }
}

}  // namespace weft
