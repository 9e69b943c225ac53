// A C name for the counter that upstream's test reads through pybind11.
#include "tensorflow/lite/python/testdata/test_registerer.h"

extern "C" int get_num_test_registerer_calls() {
  return tflite::get_num_test_registerer_calls();
}
