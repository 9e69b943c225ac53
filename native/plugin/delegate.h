// The delegate: one set of options, applied to any number of interpreters.
#pragma once

#include <deque>
#include <mutex>
#include <set>
#include <string>

#include "plugin/gpu_search.h"
#include "plugin/options.h"
#include "tensorflow/lite/core/c/common.h"

namespace forge {

class Delegate {
 public:
  explicit Delegate(Options options);

  absl::Status RequireDevice() { return devices_.RequireDevice(); }

  // Replaces what it can of one subgraph with GPU nodes that name `handle`.
  absl::Status Apply(TfLiteContext* context, TfLiteDelegate* handle);

  std::string ReportJson();

 private:
  // A loop's body comes back for every round, with the same warning.
  bool IsNews(const std::string& warning);
  void Remember(const TfLiteContext* context, std::string report);

  const Options options_;
  GpuSearch devices_;
  std::mutex mutex_;
  std::set<std::string> warnings_;
  std::deque<std::pair<const TfLiteContext*, std::string>> reports_;
};

}  // namespace forge
