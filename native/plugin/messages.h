// How the plugin speaks to people.
#pragma once

#include <string_view>

#include "tensorflow/lite/core/c/common.h"

namespace forge {

// Writes a line to standard error.
void Warn(std::string_view text);

// Hands `text` to the interpreter's error reporter, which in Python becomes the
// exception's message. `text` may be of any length and is never a format.
TfLiteStatus Fail(TfLiteContext* context, std::string_view text);

}  // namespace forge
