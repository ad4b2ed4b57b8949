#include "test/standin/engine/Fiber.h"

#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

#if defined(__SANITIZE_THREAD__)
#define INGOT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define INGOT_THREAD_SANITIZER
#endif
#endif

#ifdef INGOT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

/// Saves the callee-saved registers, exchanges the stack pointer with `*parked`, and returns on the
/// other stack. `swapcontext` would add a system call, and there is a switch for every lane at
/// every barrier. It leaves by a jump, because a `ret` to another stack is always mispredicted.
extern "C" void ingotSwapStacks(void **parked);
asm(R"(
  .pushsection .text
  .hidden ingotSwapStacks
  .globl ingotSwapStacks
  .type ingotSwapStacks, @function
ingotSwapStacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov (%rdi), %rax
  mov %rsp, (%rdi)
  mov %rax, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .size ingotSwapStacks, . - ingotSwapStacks
  .popsection
)");

namespace ingot::standin {
namespace {

// Unoptimised code gives every value of an unrolled kernel a stack slot.
constexpr size_t stackBytes = 1 << 20;
constexpr size_t guardBytes = 64 << 10;
constexpr size_t savedRegisters = 6;

} // namespace

Fiber::Fiber(void (*body)(), size_t ordinal) {
  memory = mmap(nullptr, stackBytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, guardBytes, PROT_NONE) != 0) {
    std::perror("stand-in: cannot make a stack for a lane");
    std::abort();
  }
  char *top = static_cast<char *>(memory) + stackBytes - ordinal % 64 * 1088;
  // A function starts with the stack one word below a multiple of 16.
  void **returnAddress = reinterpret_cast<void **>(top) - 2;
  *returnAddress = reinterpret_cast<void *>(body);
  parked = returnAddress - savedRegisters;
#ifdef INGOT_THREAD_SANITIZER
  sanitizerFiber = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
#ifdef INGOT_THREAD_SANITIZER
  __tsan_destroy_fiber(sanitizerFiber);
#endif
  munmap(memory, stackBytes);
}

void Fiber::resume() {
#ifdef INGOT_THREAD_SANITIZER
  sanitizerCaller = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(sanitizerFiber, 0);
#endif
  ingotSwapStacks(&parked);
}

void Fiber::suspend() {
#ifdef INGOT_THREAD_SANITIZER
  __tsan_switch_to_fiber(sanitizerCaller, 0);
#endif
  ingotSwapStacks(&parked);
}

} // namespace ingot::standin
