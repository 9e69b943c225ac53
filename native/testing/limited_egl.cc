// An EGL library for tests: the real one, which the test links as
// libRealEGL.so, offering only the client extensions in LIMITED_EGL_EXTENSIONS.
// The plugin asks eglGetProcAddress for whatever a library does not export.
#include <EGL/egl.h>
#include <dlfcn.h>

#include <cstdlib>

#define REAL(name)                   \
  reinterpret_cast<decltype(&name)>( \
      dlsym(dlopen("libRealEGL.so", RTLD_NOW), #name))

extern "C" {

const char* eglQueryString(EGLDisplay display, EGLint name) {
  if (display == EGL_NO_DISPLAY) return std::getenv("LIMITED_EGL_EXTENSIONS");
  return REAL(eglQueryString)(display, name);
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char* name) {
  return REAL(eglGetProcAddress)(name);
}

}  // extern "C"
