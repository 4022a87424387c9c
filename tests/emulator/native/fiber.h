// A fiber: a stack of its own, and a place to resume. Switching is by hand on x86-64, where it takes a few
// nanoseconds, and through ucontext elsewhere, which costs a system call.
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#ifdef EMULATOR_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

#if defined(__x86_64__) && !defined(EMULATOR_UCONTEXT)
#define EMULATOR_SWITCH_BY_HAND
#endif

namespace emulator {

class Fiber {
 public:
  // Makes the fiber begin at `entry` when next resumed. `entry` calls `entered` first, and never returns.
  void reset(void (*entry)()) {
    if (!bottom_) allocate();
#ifdef EMULATOR_SANITIZED
    __asan_unpoison_memory_region(bottom_, size_);  // A failed launch abandons its frames.
#endif
#ifdef EMULATOR_SWITCH_BY_HAND
    void** top = reinterpret_cast<void**>(static_cast<char*>(bottom_) + size_);
    top[-1] = nullptr;  // where a caller's return address would be, so that the stack is aligned as the ABI asks
    top[-2] = reinterpret_cast<void*>(entry);
    context_ = top - 2 - SAVED_REGISTERS;
#else
    getcontext(&context_);
    context_.uc_stack.ss_sp = bottom_;
    context_.uc_stack.ss_size = size_;
    makecontext(&context_, entry, 0);
#endif
  }

  // Suspends this fiber, which is the running one, and resumes `next`.
  void switch_to(Fiber& next) {
#ifdef EMULATOR_SANITIZED
    __sanitizer_start_switch_fiber(nullptr, next.bottom_, next.size_);
    left_ = this;
#endif
#ifdef EMULATOR_SWITCH_BY_HAND
    swap_stacks(&context_, next.context_);
#else
    swapcontext(&context_, &next.context_);
#endif
    entered();
  }

  // Tells ASan that a switch is over. Its answer is how we learn the bounds of the host thread's own stack.
  static void entered() {
#ifdef EMULATOR_SANITIZED
    __sanitizer_finish_switch_fiber(nullptr, const_cast<const void**>(&left_->bottom_), &left_->size_);
#endif
  }

 private:
  static constexpr size_t STACK_BYTES = 128 << 10, GUARD_BYTES = 64 << 10;
  static constexpr size_t STAGGER_BYTES = 9 * 64;  // Stacks that all end on a page boundary would share cache sets.

  void allocate() {
    static size_t allocated = 0;
    void* start = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) abort();
    mprotect(start, GUARD_BYTES, PROT_NONE);
    bottom_ = static_cast<char*>(start) + GUARD_BYTES;
    size_ = STACK_BYTES - allocated++ * STAGGER_BYTES % 4096;
  }

#ifdef EMULATOR_SWITCH_BY_HAND
  static constexpr int SAVED_REGISTERS = 6;

  __attribute__((naked, noipa)) static void swap_stacks(void** /* save, in rdi */, void* /* resume, in rsi */) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
  }

  void* context_ = nullptr;  // the stack pointer
#else
  ucontext_t context_;
#endif
  void* bottom_ = nullptr;
  size_t size_ = 0;
  static inline Fiber* left_ = nullptr;
};

}  // namespace emulator
