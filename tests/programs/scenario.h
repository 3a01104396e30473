// `scenario NAME [NUMBER...]` runs one small traced program.
#pragma once

#include <map>
#include <string>
#include <vector>

using Numbers = std::vector<long>;
using Scenarios = std::map<std::string, void (*)(const Numbers&)>;

Scenarios api_scenarios();
Scenarios hazard_scenarios();
Scenarios load_scenarios();

/// Ends the program with a failure unless `condition` holds.
void check(bool condition, const char* what);
