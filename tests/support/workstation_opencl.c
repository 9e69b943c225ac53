// A faulty OpenCL driver, for tests. It forwards to the real loader, which the
// test links as libRealOpenCL.so. OPENCL_FAULT names what goes wrong:
//
//   wrong  cos() computes the sine
//   crash  starting a kernel ends the process with SIGSEGV
//   hang   starting a kernel never returns
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int Has(const char* fault) {
  const char* chosen = getenv("OPENCL_FAULT");
  return chosen && !strcmp(chosen, fault);
}

void* clCreateProgramWithSource(void* context, unsigned count,
                                const char** texts, const size_t* lengths,
                                int* error) {
  if (count != 1 || lengths) abort();  // The delegate passes one C string.
  const char* both[] = {Has("wrong") ? "#define cos sin\n" : "\n", texts[0]};
  return REAL(clCreateProgramWithSource)(context, 2, both, NULL, error);
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned rank,
                           const size_t* offset, const size_t* global,
                           const size_t* local, unsigned waits,
                           const void* wait_for, void* event) {
  if (Has("crash")) {
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  while (Has("hang")) pause();
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global,
                                      local, waits, wait_for, event);
}
