#include "support/shared_data.h"

#include <fstream>
#include <sstream>

namespace weft::test {

std::string shared_data(std::string_view name) {
  return WEFT_SOURCE_DIR "/../shared/data/" + std::string(name);
}

std::vector<std::map<std::string, std::string>> shared_table(std::string_view name) {
  std::ifstream file(shared_data(name));
  std::string header;
  std::getline(file, header);
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream names(header);
    std::istringstream cells(line);
    auto& row = rows.emplace_back();
    for (std::string column; std::getline(names, column, '\t');) {
      std::getline(cells, row[column], '\t');
    }
  }
  return rows;
}

}  // namespace weft::test
