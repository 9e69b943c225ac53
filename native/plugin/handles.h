// The TfLiteDelegate structs that callers hold.
//
// An interpreter keeps reading that struct, and applies it again after a
// resize, even when the caller has already deleted the delegate. So the structs
// are never freed: a closed one delegates nothing, and is reused much later.
#pragma once

#include <memory>

#include "plugin/delegate.h"

namespace forge {

TfLiteDelegate* OpenHandle(std::shared_ptr<Delegate> delegate);

// Null if `handle` is null, closed or not ours.
std::shared_ptr<Delegate> DelegateBehind(const TfLiteDelegate* handle);

// Does nothing unless `handle` is open.
void CloseHandle(TfLiteDelegate* handle);

}  // namespace forge
