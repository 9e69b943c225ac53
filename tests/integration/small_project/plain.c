#include "tensorflow/core/public/version.h"

const char* Version(void) { return TF_VERSION_STRING; }

#ifdef __ARM_FEATURE_DOTPROD
const char* Feature(void) { return "with dot product"; }
#endif
