#include "plugin/fork_guard.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace forge {
namespace {

std::atomic<pid_t> driver_owner{0};

}  // namespace

void NoteDriverStarted() {
  pid_t nobody = 0;
  driver_owner.compare_exchange_strong(nobody, getpid());
}

void GuardExitOfChildren() {
  // Exit handlers run in reverse order, so this one runs before the driver's.
  on_exit(
      [](int status, void*) {
        if (CheckNotForked().ok()) return;
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

absl::Status CheckNotForked() {
  const pid_t owner = driver_owner.load();
  if (owner == 0 || owner == getpid()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "The GPU cannot be used in a process that was forked after the GPU "
      "driver started. Load the delegate only after fork(), or start workers "
      "with multiprocessing's 'spawn' method.");
}

}  // namespace forge
