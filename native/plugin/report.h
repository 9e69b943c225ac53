// What the delegate did, as JSON for programs and as text for people.
// docs/plugin.md describes the JSON.
#pragma once

#include <string>
#include <vector>

#include "plugin/planner.h"

namespace forge {

std::string GraphJson(const ModelView& model, const Plan& plan);

std::string DelegateJson(const Profile& profile, const Device* first_choice,
                         const Attempts& attempts,
                         const std::vector<std::string>& graphs);

// Which ops stay on the CPU and why, with like ops on one line.
std::string DescribeDeclined(const ModelView& model, const Plan& plan);

}  // namespace forge
