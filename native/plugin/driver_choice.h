// The rule by which both back ends choose among the devices that they find.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "plugin/device.h"

namespace forge {

inline constexpr std::string_view kSoftwareRefused =
    " is a software renderer, which runs on the CPU (allow_software=1 accepts "
    "it)";

inline bool IsSoftwareRenderer(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  for (const char* word : {"llvmpipe", "softpipe", "swrast", "swiftshader"}) {
    if (absl::StrContains(lower, word)) return true;
  }
  return false;
}

// Whether the caller may have this device; if not, `attempts` says why.
inline bool Acceptable(const DeviceInfo& info, bool allow_software,
                       Attempts& attempts) {
  if (allow_software || !info.software) return true;
  attempts.push_back({info.route, info.name + std::string(kSoftwareRefused)});
  return false;
}

// Keeps the first hardware device offered, or else the first software one that
// is acceptable. `Candidate` has a DeviceInfo named `info`.
template <typename Candidate>
class DriverChoice {
 public:
  DriverChoice(bool allow_software, Attempts& attempts)
      : allow_software_(allow_software), attempts_(attempts) {}

  void Offer(Candidate candidate) {
    if (!Acceptable(candidate.info, allow_software_, attempts_)) return;
    if (!best_ || (!settled() && !candidate.info.software)) {
      best_ = std::move(candidate);
    }
  }

  // True once looking further cannot change the choice.
  bool settled() const { return best_ && !best_->info.software; }
  const std::optional<Candidate>& best() const { return best_; }

 private:
  const bool allow_software_;
  Attempts& attempts_;
  std::optional<Candidate> best_;
};

}  // namespace forge
