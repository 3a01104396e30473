#include "analysis/sql/plain_scan.h"

#include <sqlite3.h>

#include <algorithm>
#include <map>
#include <string>

namespace weft::sql {
namespace {

/// https://www.sqlite.org/opcode.html says what each opcode takes its operands for.
struct Instruction {
  std::string opcode;
  int p1 = 0;
  int p2 = 0;
  int p3 = 0;
};

std::vector<Instruction> read_program(const Statement& listing) {
  std::vector<Instruction> program;
  const auto operand = [&](int number) { return sqlite3_column_int(listing.get(), 1 + number); };
  int status = sqlite3_step(listing.get());
  for (; status == SQLITE_ROW; status = sqlite3_step(listing.get())) {
    program.push_back({text_of(listing, 1), operand(1), operand(2), operand(3)});
  }
  if (status != SQLITE_DONE) program.clear();
  return program;
}

}  // namespace

std::optional<std::vector<size_t>> columns_of_plain_scan(const Statement& listing) {
  const std::vector<Instruction> program = read_program(listing);
  for (const char* opcode : {"VOpen", "VFilter", "ResultRow"}) {
    if (std::ranges::count(program, opcode, &Instruction::opcode) != 1) return std::nullopt;
  }

  const auto body = std::ranges::find(program, "VFilter", &Instruction::opcode) + 1;
  std::map<int, size_t> column_in_register;
  auto tail = body;
  for (; tail != program.end() && tail->opcode == "VColumn"; ++tail) {
    column_in_register[tail->p3] = tail->p2;
  }
  if (program.end() - tail < 3 || tail[0].opcode != "ResultRow" || tail[1].opcode != "VNext" ||
      tail[1].p2 != body - program.begin() || tail[2].opcode != "Halt") {
    return std::nullopt;
  }

  std::vector<size_t> columns;
  for (int result = tail->p1; result < tail->p1 + tail->p2; ++result) {
    const auto found = column_in_register.find(result);
    if (found == column_in_register.end()) return std::nullopt;
    columns.push_back(found->second);
  }
  return columns;
}

}  // namespace weft::sql
