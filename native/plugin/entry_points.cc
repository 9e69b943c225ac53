// Everything that the plugin exports; exports.map lists the same names.
#include <cstdio>

#include "plugin/fork_guard.h"
#include "plugin/handles.h"
#include "plugin/messages.h"
#include "plugin/no_throw.h"
#include "plugin/system.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"

namespace forge {
namespace {

using ErrorCallback = void (*)(const char*);

template <typename Make>
TfLiteDelegate* Create(ErrorCallback on_error, Make make) {
  const auto handle = NoThrow([&]() -> absl::StatusOr<TfLiteDelegate*> {
    RETURN_IF_ERROR(CheckNotForked());
    return make();
  });
  if (handle.ok()) return *handle;
  const std::string message(handle.status().message());
  on_error ? on_error(message.c_str()) : Warn(message);
  return nullptr;
}

absl::StatusOr<TfLiteDelegate*> CreateFromPairs(const char* const* keys,
                                                const char* const* values,
                                                size_t count) {
  KeyValues pairs;
  for (size_t i = 0; i < count; ++i) {
    if (!keys || !values || !keys[i] || !values[i]) {
      return absl::InvalidArgumentError("An option's key or value is null.");
    }
    pairs.emplace_back(keys[i], values[i]);
  }
  auto options = ParseOptions(TfLiteGpuDelegateOptionsV2Default(), pairs);
  if (!options.ok()) return options.status();
  auto delegate = std::make_shared<Delegate>(std::move(*options));
  RETURN_IF_ERROR(delegate->RequireDevice());
  return OpenHandle(delegate);
}

// As with upstream, a missing GPU shows only when the delegate is applied.
absl::StatusOr<TfLiteDelegate*> CreateFromStruct(
    const TfLiteGpuDelegateOptionsV2* given) {
  // The struct has no room for our own options.
  auto options =
      ParseOptions(given ? *given : TfLiteGpuDelegateOptionsV2Default(),
                   SplitOptions(Environment("TFLITE_GPU_OPTIONS")));
  if (!options.ok()) return options.status();
  return OpenHandle(std::make_shared<Delegate>(std::move(*options)));
}

}  // namespace
}  // namespace forge

extern "C" {

TfLiteDelegate* TfLiteGpuDelegateV2Create(
    const TfLiteGpuDelegateOptionsV2* options) {
  return forge::Create(nullptr,
                       [&] { return forge::CreateFromStruct(options); });
}

void TfLiteGpuDelegateV2Delete(TfLiteDelegate* delegate) {
  if (forge::CheckNotForked().ok()) forge::CloseHandle(delegate);
}

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                              const char* const* values,
                                              size_t count,
                                              forge::ErrorCallback on_error) {
  // Python declares the count as an int, which leaves the upper half undefined.
  const uint32_t pairs = count;
  return forge::Create(
      on_error, [&] { return forge::CreateFromPairs(keys, values, pairs); });
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  TfLiteGpuDelegateV2Delete(delegate);
}

// Writes the delegate's report as JSON, in the manner of snprintf. Returns the
// report's whole length, or 0 if `handle` is no usable delegate of this plugin.
size_t tflite_gpu_delegate_report(const TfLiteDelegate* handle, char* buffer,
                                  size_t size) {
  const auto json = forge::NoThrow([&]() -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(forge::CheckNotForked());
    const auto delegate = forge::DelegateBehind(handle);
    return delegate ? delegate->ReportJson() : "";
  });
  return std::snprintf(buffer, size, "%s", json.value_or("").c_str());
}

}  // extern "C"
