// An ftrace instance is an orphan when its recorder and that recorder's ledger are both gone, as
// after a container has been killed. Nothing says where its events belong, so it can only go.
#pragma once

#include <string>
#include <vector>

namespace weft {

// These give the labels of the instances, and none to a user who has no access to ftrace.
std::vector<std::string> find_orphaned_instances();
std::vector<std::string> remove_orphaned_instances();

}  // namespace weft
