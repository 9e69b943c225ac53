#include "plugin/gl_library.h"

#include <EGL/egl.h>
#include <GLES3/gl31.h>
#include <dlfcn.h>

#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "plugin/system.h"

namespace {

struct Api {
#define X(name, count) decltype(&::name) name;
#include "plugin/gl_functions.inc"
#undef X
};

Api bound;

template <typename Function>
struct Signature;

template <typename R, typename... Arguments>
struct Signature<R(Arguments...)> {
  using Result = R;
  template <size_t kIndex>
  using Argument = std::tuple_element_t<kIndex, std::tuple<Arguments...>>;
};

}  // namespace

#define EACH_0(M, f)
#define EACH_1(M, f) M(f, 0)
#define EACH_2(M, f) EACH_1(M, f), M(f, 1)
#define EACH_3(M, f) EACH_2(M, f), M(f, 2)
#define EACH_4(M, f) EACH_3(M, f), M(f, 3)
#define EACH_5(M, f) EACH_4(M, f), M(f, 4)
#define EACH_6(M, f) EACH_5(M, f), M(f, 5)
#define PARAMETER(f, i) Signature<decltype(f)>::Argument<i> a##i
#define ARGUMENT(f, i) a##i

// The types come from Khronos's declarations, so a wrong count cannot compile.
#define X(name, count)                               \
  extern "C" Signature<decltype(name)>::Result name( \
      EACH_##count(PARAMETER, name)) {               \
    return bound.name(EACH_##count(ARGUMENT, name)); \
  }
#include "plugin/gl_functions.inc"
#undef X

namespace forge {

absl::Status BindGlLibrary(const std::string& name) {
  const auto egl = OpenLibrary(name);
  if (!egl.ok()) return egl.status();
  // Arm's drivers hold both APIs in one file, whose name this leaves as it is.
  const auto gles =
      OpenLibrary(absl::StrReplaceAll(name, {{"libEGL.so.1", "libGLESv2.so.2"},
                                             {"libEGL.so", "libGLESv2.so"}}));
  const auto ask_egl = reinterpret_cast<decltype(&eglGetProcAddress)>(
      dlsym(*egl, "eglGetProcAddress"));
  if (!ask_egl) return absl::NotFoundError("has no EGL functions");

  const auto find = [&](const char* function) {
    void* library =
        absl::StartsWith(function, "egl") ? *egl : gles.value_or(*egl);
    void* address = dlsym(library, function);
    return address ? address : reinterpret_cast<void*>(ask_egl(function));
  };
  Api api;
#define X(name, count)                                                      \
  api.name = reinterpret_cast<decltype(api.name)>(find(#name));             \
  if (!api.name) {                                                          \
    return absl::NotFoundError("lacks " #name ", so has no OpenGL ES 3.1"); \
  }
#include "plugin/gl_functions.inc"
#undef X
  bound = api;
  return absl::OkStatus();
}

}  // namespace forge
