#include "plugin/options.h"

#include <functional>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "plugin/system.h"

namespace forge {
namespace {

using tflite::gpu::InferenceOptions;
using tflite::gpu::InferencePriority;
using tflite::gpu::InferenceUsage;

// Stores a value, or returns what would have been valid.
using Setter = std::function<std::optional<std::string>(const std::string&)>;

template <typename T>
using Named = std::vector<std::pair<std::string, T>>;

template <typename T>
std::string Names(const Named<T>& items) {
  return absl::StrJoin(items, ", ", [](std::string* out, const auto& item) {
    out->append(item.first);
  });
}

template <typename T>
Setter OneOf(T& field, Named<T> choices) {
  return [&field, choices](const auto& value) -> std::optional<std::string> {
    for (const auto& [name, choice] : choices) {
      if (absl::EqualsIgnoreCase(name, value)) {
        field = choice;
        return std::nullopt;
      }
    }
    return Names(choices);
  };
}

Setter Flag(bool& field) {
  return OneOf<bool>(
      field, {{"0", false}, {"1", true}, {"false", false}, {"true", true}});
}

template <typename T>
Setter Number(T& field, T lowest, T highest) {
  return [=, &field](const auto& value) -> std::optional<std::string> {
    T number;
    if (!absl::SimpleAtoi(value, &number) || number < lowest ||
        number > highest) {
      return absl::StrCat("whole numbers from ", lowest, " to ", highest);
    }
    field = number;
    return std::nullopt;
  };
}

Setter Text(std::optional<std::string>& field) {
  return [&field](const std::string& value) {
    field = value;
    return std::nullopt;
  };
}

absl::Status Apply(const Named<Setter>& setters, const std::string& key,
                   const std::string& value) {
  for (const auto& [name, set] : setters) {
    if (name != key) continue;
    const auto valid = set(value);
    if (!valid) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("Bad value '", value, "' for the option '", key,
                     "'. Valid values: ", *valid, "."));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "Unknown option '", key, "'. Valid options: ", Names(setters), "."));
}

InferencePriority ToPriority(int32_t priority) {
  switch (priority) {
    case TFLITE_GPU_INFERENCE_PRIORITY_AUTO:
      return InferencePriority::AUTO;
    case TFLITE_GPU_INFERENCE_PRIORITY_MAX_PRECISION:
      return InferencePriority::MAX_PRECISION;
    case TFLITE_GPU_INFERENCE_PRIORITY_MIN_LATENCY:
      return InferencePriority::MIN_LATENCY;
    case TFLITE_GPU_INFERENCE_PRIORITY_MIN_MEMORY_USAGE:
      return InferencePriority::MIN_MEMORY_USAGE;
  }
  return InferencePriority::UNKNOWN;
}

InferenceUsage ToUsage(int32_t preference) {
  switch (preference) {
    case TFLITE_GPU_INFERENCE_PREFERENCE_FAST_SINGLE_ANSWER:
      return InferenceUsage::FAST_SINGLE_ANSWER;
    case TFLITE_GPU_INFERENCE_PREFERENCE_SUSTAINED_SPEED:
      return InferenceUsage::SUSTAINED_SPEED;
    case TFLITE_GPU_INFERENCE_PREFERENCE_BALANCED:
      return InferenceUsage::BALANCED;
  }
  return InferenceUsage::UNKNOWN;
}

// `precision` outranks is_precision_loss_allowed, which outranks the
// priorities.
absl::Status ResolvePrecision(const TfLiteGpuDelegateOptionsV2& upstream,
                              std::optional<Precision> precision,
                              Options& options) {
  InferenceOptions& inference = options.inference;
  inference.usage = ToUsage(upstream.inference_preference);
  const int loss = precision ? *precision == Precision::kFp16
                             : upstream.is_precision_loss_allowed;
  if (loss == -1) {
    inference.priority1 = ToPriority(upstream.inference_priority1);
    inference.priority2 = ToPriority(upstream.inference_priority2);
    inference.priority3 = ToPriority(upstream.inference_priority3);
  } else if (loss) {
    // fp16 storage and products, with sums in fp32.
    inference.priority1 = InferencePriority::MIN_LATENCY;
    inference.priority2 =
        precision ? InferencePriority::MAX_PRECISION : InferencePriority::AUTO;
  }
  if (!IsValid(inference)) {
    return absl::InvalidArgumentError(
        "Bad inference_preference or inference_priority1 to 3. The preference "
        "is 0 to 2. Each of the priorities 1 (precision), 2 (latency) and 3 "
        "(memory) may be given once; 0 (auto) may only follow them.");
  }
  ResolveAutoPriority(&inference);
  const bool exact = inference.priority1 == InferencePriority::MAX_PRECISION;
  options.precision =
      precision.value_or(exact ? Precision::kFp32 : Precision::kFp16Allowed);
  return absl::OkStatus();
}

absl::Status ResolveFlags(int64_t flags, Options& options) {
  options.allow_quantized = flags & TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_QUANT;
  for (const auto& [flag, backend] :
       {std::pair{TFLITE_GPU_EXPERIMENTAL_FLAGS_CL_ONLY, Backend::kCl},
        std::pair{TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY, Backend::kGl}}) {
    if (!(flags & flag)) continue;
    if (options.backend.value_or(backend) != backend) {
      return absl::InvalidArgumentError(
          "The options 'backend' and 'experimental_flags' (2 is OpenCL only, 4 "
          "is OpenGL only) ask for two different back ends. Give one.");
    }
    options.backend = backend;
  }
  return absl::OkStatus();
}

std::string DefaultCacheDir() {
  const std::string xdg = Environment("XDG_CACHE_HOME");
  if (absl::StartsWith(xdg, "/")) return xdg + "/tflite-gpu";
  const std::string home = Environment("HOME");
  return home.empty() ? "" : home + "/.cache/tflite-gpu";
}

std::optional<std::string> Optional(const char* text) {
  return text ? std::optional<std::string>(text) : std::nullopt;
}

}  // namespace

absl::StatusOr<Options> ParseOptions(const TfLiteGpuDelegateOptionsV2& base,
                                     const KeyValues& pairs) {
  Options options;
  options.profile = &DetectProfile();
  TfLiteGpuDelegateOptionsV2 upstream = base;
  std::optional<Precision> precision;
  std::optional<std::string> cache_dir;
  auto serialization_dir = Optional(base.serialization_dir);
  auto model_token = Optional(base.model_token);

  Named<const Profile*> profiles;
  for (const Profile& p : AllProfiles()) profiles.emplace_back(p.name, &p);
  const Named<Setter> setters = {
      {"backend", OneOf(options.backend, {{"auto", std::nullopt},
                                          {"cl", Backend::kCl},
                                          {"gl", Backend::kGl}})},
      {"precision", OneOf(precision, {{"fp32", Precision::kFp32},
                                      {"fp16", Precision::kFp16}})},
      {"cache_dir", Text(cache_dir)},
      {"allow_software", Flag(options.allow_software)},
      {"strict", Flag(options.strict)},
      {"profile", OneOf(options.profile, profiles)},
      {"is_precision_loss_allowed",
       OneOf(upstream.is_precision_loss_allowed,
             {{"-1", -1}, {"0", 0}, {"1", 1}, {"false", 0}, {"true", 1}})},
      {"inference_preference", Number(upstream.inference_preference, 0, 2)},
      {"inference_priority1", Number(upstream.inference_priority1, 1, 3)},
      {"inference_priority2", Number(upstream.inference_priority2, 0, 3)},
      {"inference_priority3", Number(upstream.inference_priority3, 0, 3)},
      {"experimental_flags",
       Number<int64_t>(upstream.experimental_flags, 0, 15)},
      {"max_delegated_partitions", Number(upstream.max_delegated_partitions, 0,
                                          std::numeric_limits<int32_t>::max())},
      {"serialization_dir", Text(serialization_dir)},
      {"model_token", Text(model_token)},
  };
  bool priority_given = false;
  for (const auto& [key, value] : pairs) {
    RETURN_IF_ERROR(Apply(setters, key, value));
    priority_given |= key == "inference_priority1";
  }
  const bool left_open =
      !precision && !priority_given &&
      upstream.is_precision_loss_allowed == -1 &&
      base.inference_priority1 == TFLITE_GPU_INFERENCE_PRIORITY_MAX_PRECISION;
  if (left_open && options.profile->fp16) precision = Precision::kFp16;

  RETURN_IF_ERROR(ResolvePrecision(upstream, precision, options));
  RETURN_IF_ERROR(ResolveFlags(upstream.experimental_flags, options));
  options.max_partitions = std::max(1, upstream.max_delegated_partitions);
  options.cache_dir =
      cache_dir.value_or(serialization_dir.value_or(DefaultCacheDir()));
  options.model_token = model_token.value_or("");
  return options;
}

KeyValues SplitOptions(std::string_view text) {
  KeyValues pairs;
  for (const auto item : absl::StrSplit(text, ';', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(item, absl::MaxSplits('=', 1));
    pairs.emplace_back(absl::StripAsciiWhitespace(pair.first),
                       absl::StripAsciiWhitespace(pair.second));
  }
  return pairs;
}

InferenceOptions InFp32(InferenceOptions options) {
  if (options.priority3 == InferencePriority::MAX_PRECISION) {
    std::swap(options.priority2, options.priority3);
  }
  if (options.priority2 == InferencePriority::MAX_PRECISION) {
    std::swap(options.priority1, options.priority2);
  }
  return options;
}

}  // namespace forge
