#pragma once

#include <filesystem>
#include <functional>

namespace weft {

/// Calls `visit` for each regular file in and below `folder` that may be a program, a library or a
/// debug file. `folder` may also be one such file. Links to files count. Links to folders are not
/// followed, since those in a board's root folder may lead anywhere on this machine.
void for_each_binary_file(const std::filesystem::path& folder,
                          const std::function<void(const std::filesystem::path&)>& visit);

}  // namespace weft
