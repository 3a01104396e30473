// The part of DWARF's stack machine that unwinding tables use.
#include <dwarf.h>

#include "symbols/steps.h"

namespace weft::symbols {
namespace {

std::optional<uint64_t> apply_binary(uint8_t operation, uint64_t left, uint64_t right) {
  const auto order = static_cast<int64_t>(left) <=> static_cast<int64_t>(right);
  switch (operation) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    case DW_OP_ge: return std::is_gteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_lt: return std::is_lt(order);
    default: return std::nullopt;
  }
}

class Evaluator {
 public:
  Evaluator(const Registers& registers, std::optional<uint64_t> base, const StackCopy& stack)
      : registers_(registers), base_(base), stack_(stack) {}

  bool run(const Dwarf_Op& operation) {
    const uint8_t atom = operation.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return push(atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return push(operation.number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
      return push_register(atom - DW_OP_breg0, operation.number);
    if (atom == DW_OP_bregx) return push_register(operation.number, operation.number2);
    if (atom == DW_OP_regx) return push_register(operation.number, 0);
    if (atom == DW_OP_call_frame_cfa) return push(base_);

    const auto top = pop();
    if (!top) return false;
    if (atom == DW_OP_drop) return true;
    if (atom == DW_OP_stack_value) return push(top);
    if (atom == DW_OP_dup) return push(top) && push(top);
    if (atom == DW_OP_deref) return push(stack_.word_at(*top));
    if (atom == DW_OP_plus_uconst) return push(*top + operation.number);
    const auto below = pop();
    return below && push(apply_binary(atom, *below, *top));
  }

  std::optional<uint64_t> pop() {
    return depth_ > 0 ? std::optional(values_[--depth_]) : std::nullopt;
  }

 private:
  bool push(std::optional<uint64_t> value) {
    if (!value || depth_ == values_.size()) return false;
    values_[depth_++] = *value;
    return true;
  }

  bool push_register(uint64_t number, uint64_t offset) {
    constexpr uint64_t kX86ProgramCounter = 16;
    if (registers_.machine == Machine::kX86_64 && number == kX86ProgramCounter)
      return push(registers_.pc + offset);
    return number < registers_.values.size() && registers_.has(static_cast<unsigned>(number)) &&
           push(registers_.values[static_cast<size_t>(number)] + offset);
  }

  const Registers& registers_;
  std::optional<uint64_t> base_;
  const StackCopy& stack_;
  std::array<uint64_t, 8> values_{};
  size_t depth_ = 0;
};

}  // namespace

std::optional<uint64_t> evaluate(const Expression& expression, bool is_location,
                                 const Registers& registers, std::optional<uint64_t> base,
                                 const StackCopy& stack) {
  Evaluator evaluator(registers, base, stack);
  for (const Dwarf_Op& operation : expression) {
    if (!evaluator.run(operation)) return std::nullopt;
  }
  const auto result = evaluator.pop();
  if (!result || !is_location) return result;
  const uint8_t last = expression.back().atom;
  return last == DW_OP_stack_value || last == DW_OP_regx ? result : stack.word_at(*result);
}

}  // namespace weft::symbols
