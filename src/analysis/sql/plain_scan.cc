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

/// What the register that counts down a LIMIT starts at, if that is a positive literal.
std::optional<uint32_t> literal_limit(const std::vector<Instruction>& program, int counter) {
  std::optional<uint32_t> limit;
  for (const Instruction& instruction : program) {
    if (instruction.opcode == "MustBeInt" && instruction.p1 == counter) return std::nullopt;
    if (instruction.opcode != "Integer" || instruction.p2 != counter) continue;
    if (limit || instruction.p1 <= 0) return std::nullopt;
    limit = instruction.p1;
  }
  return limit;
}

}  // namespace

std::optional<PlainScan> as_plain_scan(const Statement& listing) {
  const std::vector<Instruction> program = read_program(listing);
  for (const char* opcode : {"VOpen", "VFilter", "ResultRow"}) {
    if (std::ranges::count(program, opcode, &Instruction::opcode) != 1) return std::nullopt;
  }

  const auto body = std::ranges::find(program, "VFilter", &Instruction::opcode) + 1;
  auto next = body;
  const auto take = [&](const char* opcode) {
    return next != program.end() && next->opcode == opcode ? &*next++ : nullptr;
  };
  std::map<int, size_t> column_in_register;
  while (const Instruction* read = take("VColumn")) column_in_register[read->p3] = read->p2;
  const Instruction* result = take("ResultRow");
  const Instruction* count_down = take("DecrJumpZero");
  const Instruction* loop = take("VNext");
  if (result == nullptr || loop == nullptr || loop->p2 != body - program.begin() ||
      take("Halt") == nullptr) {
    return std::nullopt;
  }

  PlainScan scan;
  if (count_down != nullptr) {
    const auto limit = literal_limit(program, count_down->p1);
    if (!limit) return std::nullopt;
    scan.limit = *limit;
  }
  for (int number = result->p1; number < result->p1 + result->p2; ++number) {
    const auto found = column_in_register.find(number);
    if (found == column_in_register.end()) return std::nullopt;
    scan.columns.push_back(found->second);
  }
  return scan;
}

}  // namespace weft::sql
