#include "plugin/gpu_search.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plugin/cures.h"
#include "plugin/fork_guard.h"

namespace forge {
namespace {

// Guards every search, since all of them bind the same function tables.
std::mutex search_mutex;
bool started[2];

}  // namespace

GpuSearch::GpuSearch(const Options& options)
    : profile_(*options.profile),
      allow_software_(options.allow_software),
      untried_(options.backend ? std::vector{*options.backend}
                               : profile_.backends) {}

const Device* GpuSearch::At(size_t index) {
  NoteDriverStarted();
  std::lock_guard lock(search_mutex);
  while (index >= hardware_.size() && !untried_.empty()) {
    const Backend backend = untried_.front();
    untried_.erase(untried_.begin());
    const auto find = backend == Backend::kCl ? FindClDevice : FindGlDevice;
    if (const Device* device = find(profile_, allow_software_, attempts_)) {
      (device->info().software ? software_ : hardware_).push_back(device);
    }
    if (!std::exchange(started[backend == Backend::kGl], true)) {
      GuardExitOfChildren();
    }
  }
  if (index < hardware_.size()) return hardware_[index];
  index -= hardware_.size();
  return index < software_.size() ? software_[index] : nullptr;
}

Attempts GpuSearch::attempts() const {
  std::lock_guard lock(search_mutex);
  return attempts_;
}

absl::Status GpuSearch::RequireDevice() {
  if (At(0)) return absl::OkStatus();
  const Attempts tried = attempts();
  std::string text = "No usable GPU was found. Tried:\n";
  for (const auto& [place, outcome] : tried) {
    absl::StrAppend(&text, "  ", place, ": ", outcome, "\n");
  }
  absl::StrAppend(&text, "What may cure it:\n  ",
                  absl::StrJoin(CuresFor(tried), "\n  "));
  return absl::UnavailableError(text);
}

}  // namespace forge
