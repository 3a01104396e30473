#include "python/record/blocks.h"

#include "python/record/callers.h"
#include "python/record/pool.h"

namespace weft::python {

/// That a block works for a frame. Where two claims apply, the later one counts.
struct Claim {
  uint64_t frame = 0;
  uint64_t order = 0;
};

struct Block {
  // Without a constructor, GCC clears it all by a slow instruction.
  Block(Scope* used, const void* frame, bool suspendable)
      : scope(used), sibling(used->blocks), caller(frame), is_suspendable(suspendable) {}

  /// It owns a reference to this.
  Scope* scope;
  /// The scope's next block, which began earlier.
  Block* sibling;
  /// The Python frame that entered it. It is only compared.
  const void* caller;
  bool is_suspendable;
  /// Another thread has left it, and only its own can end it.
  bool is_left = false;
  Claim claim{};

  // On a thread:
  Block* outer = nullptr;
  weft_scope frame_scope{};
  weft_scope own_scope{};

  // Suspendable:
  weft_span span{};
  PyObject* carried_before = nullptr;
};

namespace {

[[gnu::tls_model("initial-exec")]] thread_local Block* innermost_block;

// The methods of a ContextVar, which holds None or the Scope of a frame.
PyObject* get_carried;
PyObject* set_carried;
size_t carried_blocks;
uint64_t claims_made;
Pool<Block> block_pool;

/// Failures are dropped, since the program must not fail for a frame's sake.
Ref carried_scope() {
  Ref scope(PyObject_CallFunctionObjArgs(get_carried, Py_None, nullptr));
  if (!scope) PyErr_Clear();
  return scope.get() != Py_None ? std::move(scope) : nullptr;
}

void carry(PyObject* scope) {
  if (!Ref(PyObject_CallFunctionObjArgs(set_carried, scope != nullptr ? scope : Py_None, nullptr)))
    PyErr_Clear();
}

/// The context's claim, if the thread's own does not make it needless. A task keeps the context in
/// which it was made, so the claim lapses when its block ends.
[[gnu::noinline]] Claim carried_claim() {
  const Ref scope = carried_scope();
  const Block* carried = scope ? reinterpret_cast<Scope*>(scope.get())->blocks : nullptr;
  if (carried == nullptr) return {};
  const Block* own = innermost_block;
  while (own != nullptr && own->claim.frame == 0) own = own->outer;
  const bool is_needless = own != nullptr && (own->claim.frame == carried->claim.frame ||
                                              own->claim.order > carried->claim.order);
  return is_needless ? Claim{} : carried->claim;
}

Block* add_block(Scope& scope, const void* caller, bool is_suspendable) {
  Block* block = block_pool.make(&scope, caller, is_suspendable);
  if (block == nullptr) return nullptr;
  Py_IncRef(&scope.head);
  if (scope.kind == Scope::kFrame) block->claim = {scope.subject, ++claims_made};
  return scope.blocks = block;
}

void delete_block(Block* block) {
  Py_DecRef(&block->scope->head);
  block_pool.destroy(block);
}

void push(Block& block) {
  const Scope& scope = *block.scope;
  block.outer = innermost_block;
  innermost_block = &block;
  if (block.claim.frame != 0) block.frame_scope = weft_frame_scope_begin({block.claim.frame, 0});
  if (scope.kind == Scope::kSlice) block.own_scope = scope.label.begin_slice();
  if (scope.kind == Scope::kTask) block.own_scope = weft_task_scope_begin({scope.subject});
}

Block* pop() {
  Block* block = innermost_block;
  innermost_block = block->outer;
  weft_block_end_(&block->own_scope);
  weft_block_end_(&block->frame_scope);
  return block;
}

void pop_left_blocks() {
  while (innermost_block != nullptr && innermost_block->is_left) delete_block(pop());
}

bool is_on_this_thread(const Block* wanted) {
  const Block* block = innermost_block;
  while (block != nullptr && block != wanted) block = block->outer;
  return block != nullptr;
}

[[gnu::noinline]] void end_out_of_turn(Block* block) {
  if (!is_on_this_thread(block)) {
    block->is_left = true;
    return;
  }
  Block* interrupted = nullptr;  // outermost first
  for (Block* inner = pop(); inner != block; inner = pop()) {
    inner->outer = interrupted;
    interrupted = inner;
  }
  delete_block(block);
  while (Block* inner = interrupted) {
    interrupted = inner->outer;
    inner->is_left ? delete_block(inner) : push(*inner);
  }
}

[[gnu::noinline]] void begin_suspendable(Block& block) {
  const Scope& scope = *block.scope;
  const Label& label = scope.label;
  if (scope.kind == Scope::kFrame) {
    ++carried_blocks;
    block.carried_before = carried_scope().release();
    carry(&block.scope->head);
  } else if (scope.kind != Scope::kTask) {
    block.span = weft_span_begin(label.category(), label.name(), label.args(), label.count());
  }
}

[[gnu::noinline]] void end_suspendable(Block* block) {
  weft_span_end(block->span);
  if (block->scope->kind == Scope::kFrame) {
    --carried_blocks;
    const Ref before(block->carried_before);
    // The collector may close a coroutine in any context.
    if (carried_scope().get() == &block->scope->head) carry(before.get());
  }
  delete_block(block);
}

template <class Predicate>
Block** find_link(Scope& scope, Predicate matches) {
  Block** link = &scope.blocks;
  while (*link != nullptr && !matches(*link)) link = &(*link)->sibling;
  return *link != nullptr ? link : nullptr;
}

/// Which of a scope's blocks is being left; null if it is one that was not recorded. A `with`
/// statement leaves from the frame in which it entered, and code that calls __exit__ may not.
[[gnu::noinline]] Block** choose_among_blocks(Scope& scope) {
  const void* caller = PyEval_GetFrame();
  if (Block** own = find_link(scope, [&](Block* block) { return block->caller == caller; }))
    return own;
  if (scope.unrecorded > 0) return nullptr;
  Block** near = find_link(scope, is_on_this_thread);
  return near != nullptr ? near : find_link(scope, [](Block*) { return true; });
}

}  // namespace

bool prepare_blocks() {
  const Ref module(PyImport_ImportModule("contextvars"));
  const Ref variable(module ? PyObject_CallMethod(module.get(), "ContextVar", "s", "weft.frame")
                            : nullptr);
  get_carried = attribute(variable, "get").release();
  set_carried = get_carried != nullptr ? attribute(variable, "set").release() : nullptr;
  return set_carried != nullptr;
}

[[gnu::flatten]] bool enter_block(Scope& scope) {
  if (!weft_recording()) {
    ++scope.unrecorded;
    return true;
  }
  PyFrameObject* caller = PyEval_GetFrame();
  const Course course = scope.kind == Scope::kSpan ? Course::kSuspendable : course_of_block(caller);
  if (course == Course::kRaised) return false;
  Block* block = add_block(scope, caller, course == Course::kSuspendable);
  if (block == nullptr) {
    ++scope.unrecorded;
  } else if (block->is_suspendable) {
    begin_suspendable(*block);
  } else {
    pop_left_blocks();
    if (carried_blocks != 0 && scope.kind != Scope::kFrame) block->claim = carried_claim();
    push(*block);
  }
  return true;
}

[[gnu::flatten]] void exit_block(Scope& scope) {
  Block** link = scope.blocks != nullptr ? &scope.blocks : nullptr;
  if (link != nullptr && (scope.unrecorded > 0 || scope.blocks->sibling != nullptr))
    link = choose_among_blocks(scope);
  if (link == nullptr) {
    if (scope.unrecorded > 0) --scope.unrecorded;
    return;
  }
  Block* block = *link;
  *link = block->sibling;
  if (block->is_suspendable) return end_suspendable(block);
  if (block != innermost_block) return end_out_of_turn(block);
  delete_block(pop());
}

bool exit_abandoned_block(Scope& scope) {
  if (scope.blocks == nullptr || PyErr_Occurred() == nullptr) return false;
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  exit_block(scope);
  PyErr_Restore(type, value, traceback);
  return true;
}

weft_scope begin_carried_frame() {
  pop_left_blocks();
  if (carried_blocks == 0) return {};
  return weft_frame_scope_begin({carried_claim().frame, 0});
}

}  // namespace weft::python
