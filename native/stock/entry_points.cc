// The two plugin entry points over upstream's delegate, and nothing more: the
// baseline that shows each fault before its fix. Its faults are its purpose.
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "tensorflow/lite/delegates/gpu/delegate.h"

extern "C" TfLiteDelegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, int count,
    void (*)(const char*)) {
  TfLiteGpuDelegateOptionsV2 options = TfLiteGpuDelegateOptionsV2Default();
  for (int i = 0; i < count; ++i) {
    const std::string_view key = keys[i];
#define NUMBER(field) \
  if (key == #field) options.field = std::atoi(values[i])
    NUMBER(is_precision_loss_allowed);
    NUMBER(inference_preference);
    NUMBER(inference_priority1);
    NUMBER(inference_priority2);
    NUMBER(inference_priority3);
    NUMBER(experimental_flags);
    NUMBER(max_delegated_partitions);
#undef NUMBER
    // Upstream keeps these pointers beyond this call.
    if (key == "serialization_dir")
      options.serialization_dir = strdup(values[i]);
    if (key == "model_token") options.model_token = strdup(values[i]);
  }
  return TfLiteGpuDelegateV2Create(&options);
}

extern "C" void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  TfLiteGpuDelegateV2Delete(delegate);
}
