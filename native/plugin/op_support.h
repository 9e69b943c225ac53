// The checks that an op must pass before anyone tries to build it.
#pragma once

#include <map>
#include <string>

#include "plugin/model_view.h"

namespace forge {

// Why each op stays on the CPU, by its index.
using Declined = std::map<int, std::string>;

Declined DeclineUnsupported(const ModelView& model, bool allow_quantized);

}  // namespace forge
