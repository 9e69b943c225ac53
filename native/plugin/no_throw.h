#pragma once

#include <exception>

#include "absl/status/status.h"

namespace forge {

// Runs `job`, turning an exception into its status. Upstream's code throws on a
// mistyped attribute, and nothing may unwind into a C caller.
template <typename Job>
auto NoThrow(const Job& job) -> decltype(job()) {
  try {
    return job();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace forge
