// GPU drivers keep threads and locks that do not survive fork(), so a child
// that calls into one may wait for ever.
#pragma once

#include "absl/status/status.h"

namespace forge {

// Call before the first use of a driver.
void NoteDriverStarted();

// Call after a driver has started. Mesa's exit handlers crash in a forked
// child, so there exit() will flush the streams and skip the handlers
// registered so far.
void GuardExitOfChildren();

// An error in a process that was forked after NoteDriverStarted(). Takes no
// lock, so check it before taking any.
absl::Status CheckNotForked();

}  // namespace forge
