#include "plugin/system.h"

#include <dlfcn.h>
#include <glob.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace forge {

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

std::optional<std::string> ReadFile(const std::string& path) {
  FILE* file = std::fopen(path.c_str(), "rbe");
  if (!file) return std::nullopt;
  std::string content;
  char block[16384];
  while (const size_t size = std::fread(block, 1, sizeof block, file)) {
    content.append(block, size);
  }
  const bool failed = std::ferror(file);
  std::fclose(file);
  if (failed) return std::nullopt;
  return content;
}

std::vector<std::string> SystemPaths(std::string_view pattern) {
  const std::string root = absl::StrReplaceAll(
      Environment("TFLITE_GPU_SYSTEM_ROOT"),
      {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
  glob_t found{};
  glob(absl::StrCat(root, pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv,
                                 found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::vector<std::string> DeviceTreeNames() {
  for (const auto& path : SystemPaths("/proc/device-tree/compatible")) {
    // Some vendor kernels put a space after the comma.
    const std::string names =
        absl::StrReplaceAll(ReadFile(path).value_or(""), {{" ", ""}});
    return absl::StrSplit(names, absl::ByChar('\0'), absl::SkipEmpty());
  }
  return {};
}

absl::StatusOr<void*> OpenLibrary(const std::string& name) {
  if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return library;
  }
  const char* error = dlerror();
  const std::string_view reason =
      absl::StripPrefix(error ? error : "cannot be loaded", name + ": ");
  // When a dependency is what is missing, its name leads the message.
  if (absl::StartsWith(reason, "cannot open shared object file")) {
    return absl::NotFoundError("not installed");
  }
  return absl::UnavailableError(reason);
}

}  // namespace forge
