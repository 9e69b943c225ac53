// GPU drivers keep threads and locks that do not survive fork(), so a child
// that calls into one may wait for ever.
#pragma once

#include "absl/status/status.h"

namespace forge {

// Call before the first use of a driver.
void NoteDriverStarted();

// An error in a process that was forked after NoteDriverStarted(). Takes no
// lock, so check it before taking any.
absl::Status CheckNotForked();

}  // namespace forge
