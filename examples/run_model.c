// Runs a float model on the GPU, or on the CPU if there is none.
//
//   cc run_model.c $(pkg-config --cflags --libs tflite-gpu) -o run_model
//   ./run_model MODEL [OPTION VALUE]...     for example: backend gl
#include <math.h>
#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"
#include "tflite_gpu.h"

enum { kMostOptions = 16 };

static void ShowReason(const char* reason) {
  fprintf(stderr, "%s\nUsing the CPU.\n", reason);
}

static int Run(TfLiteInterpreter* interpreter) {
  if (TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return 1;
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  if (TfLiteTensorType(input) != kTfLiteFloat32 ||
      TfLiteTensorType(output) != kTfLiteFloat32) {
    fputs("This example takes only float models.\n", stderr);
    return 1;
  }

  // Your own data goes here.
  float* values = (float*)TfLiteTensorData(input);
  for (size_t i = 0; i < TfLiteTensorByteSize(input) / sizeof(float); ++i) {
    values[i] = 0.5f;
  }
  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return 1;

  const float* results = (const float*)TfLiteTensorData(output);
  float largest = -INFINITY;
  for (size_t i = 0; i < TfLiteTensorByteSize(output) / sizeof(float); ++i) {
    if (results[i] > largest) largest = results[i];
  }
  printf("largest output: %f\n", largest);
  return 0;
}

int main(int argc, char** argv) {
  if (argc % 2 || argc > 2 + 2 * kMostOptions) {
    fputs("Usage: run_model MODEL [OPTION VALUE]...\n", stderr);
    return 2;
  }
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  if (!model) return 1;

  const char *keys[kMostOptions] = {0}, *values[kMostOptions] = {0};
  size_t count = 0;
  for (int i = 2; i < argc; i += 2, ++count) {
    keys[count] = argv[i];
    values[count] = argv[i + 1];
  }
  TfLiteDelegate* gpu =
      tflite_plugin_create_delegate(keys, values, count, ShowReason);

  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  if (gpu) TfLiteInterpreterOptionsAddDelegate(options, gpu);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  const int status = interpreter ? Run(interpreter) : 1;

  char report[4096];
  if (gpu && tflite_gpu_delegate_report(gpu, report, sizeof report)) {
    puts(report);
  }
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  tflite_plugin_destroy_delegate(gpu);
  TfLiteModelDelete(model);
  return status;
}
