// The delegate's options, and the two forms in which callers give them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "plugin/profile.h"
#include "tensorflow/lite/delegates/gpu/api.h"
#include "tensorflow/lite/delegates/gpu/delegate_options.h"

namespace forge {

enum class Precision {
  kFp32,
  // Upstream's priorities permit fp16; a device may still be kept to fp32.
  kFp16Allowed,
  // precision=fp16.
  kFp16,
};

struct Options {
  // Unset means auto.
  std::optional<Backend> backend;
  Precision precision = Precision::kFp32;
  // What upstream's back ends are given at that precision.
  tflite::gpu::InferenceOptions inference;
  // Empty turns the cache off.
  std::string cache_dir;
  std::string model_token;
  bool allow_software = false;
  bool allow_quantized = true;
  bool strict = false;
  int max_partitions = 1;
  const Profile* profile = nullptr;
};

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// Applies `pairs` over upstream's options struct. An error names the key and
// the valid choices.
absl::StatusOr<Options> ParseOptions(const TfLiteGpuDelegateOptionsV2& base,
                                     const KeyValues& pairs);

// Splits "key=value;key=value".
KeyValues SplitOptions(std::string_view text);

// `options` with precision as the first priority.
tflite::gpu::InferenceOptions InFp32(tflite::gpu::InferenceOptions options);

}  // namespace forge
