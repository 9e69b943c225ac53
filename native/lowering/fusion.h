// Merges steps, so that an invoke needs fewer dispatches.
#pragma once

#include <vector>

#include "lowering/program.h"

namespace forge {

// Gives the steps that `outputs` depend on, in their order. `layouts` has an
// entry for each value.
std::vector<Step> Fuse(std::vector<Step> steps,
                       const std::vector<gpu::BHWC>& layouts,
                       const std::vector<int>& outputs, Backend backend);

}  // namespace forge
