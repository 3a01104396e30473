#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

class TourTest : public ShellTest {
 protected:
  /// Checks that `trace` holds exactly what tests/programs/tour.c does.
  void expect_tour(const std::string& trace) const;
};

}  // namespace weft::test
