#pragma once

#include "import/format.h"

namespace weft::text {

/// The text log, which docs/text.md describes.
ImportFormat import_format();

}  // namespace weft::text
