// The failures that have a code of their own in the protocol. So has UsageError.
#pragma once

#include "base/error.h"

namespace weft::control {

class NotFound : public Error {
 public:
  using Error::Error;
};

class OutOfOrder : public Error {
 public:
  using Error::Error;
};

}  // namespace weft::control
