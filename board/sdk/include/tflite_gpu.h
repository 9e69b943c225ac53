// The GPU plugin: upstream's TfLiteGpuDelegateV2 functions, and those below.
#ifndef TFLITE_GPU_H_
#define TFLITE_GPU_H_

#include <stddef.h>

#include "tensorflow/lite/delegates/gpu/delegate.h"

#ifdef __cplusplus
extern "C" {
#endif

// Takes `count` options, such as "backend" and "gl". Returns null, after
// passing the reason to `on_error` or else to stderr, for a bad option or when
// there is no usable GPU.
TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                              const char* const* values,
                                              size_t count,
                                              void (*on_error)(const char*));

// Accepts null.
void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate);

// Writes the delegate's report as JSON, in the manner of snprintf. Returns its
// whole length, or 0 if `delegate` is not one of this plugin's.
size_t tflite_gpu_delegate_report(const TfLiteDelegate* delegate, char* buffer,
                                  size_t size);

#ifdef __cplusplus
}
#endif

#endif  // TFLITE_GPU_H_
