#include "plugin/cl_library.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "plugin/driver_choice.h"
#include "plugin/system.h"
#include "tensorflow/lite/delegates/gpu/cl/opencl_wrapper.h"

namespace forge {
namespace {

// Loaders first. The drivers after them work with no loader and no ICD file.
constexpr const char* kLibraries[] = {
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libMaliOpenCL.so.1",
    "libmali.so.1",
    "libmali.so",
    "libMali.so",
    "libVivanteOpenCL.so",
    "libnvidia-opencl.so.1",
    "libRusticlOpenCL.so.1",
};

struct Candidate {
  DeviceInfo info;
  cl_device_id device;
  cl_uint compute_units;
  cl_icd_dispatch api;
};

template <typename Function>
void Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
}

cl_icd_dispatch ExportedApi(void* library) {
  cl_icd_dispatch api{};
#define X(name) Resolve(library, #name, api.name);
#include "plugin/cl_functions.inc"
#undef X
  return api;
}

// A driver meant for the ICD loader exports almost nothing. Each of its objects
// starts with a pointer to its functions (the cl_khr_icd extension). The table
// of an old driver is shorter than ours, so read no further than its version.
cl_icd_dispatch DispatchedApi(cl_platform_id platform) {
  const auto* table = *reinterpret_cast<const cl_icd_dispatch**>(platform);
  char version[256] = "";
  table->clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version - 1,
                           version, nullptr);
  const size_t size =
      absl::StartsWith(version, "OpenCL 1.")
          ? offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties)
          : offsetof(cl_icd_dispatch, clCloneKernel);
  cl_icd_dispatch api{};
  std::memcpy(&api, table, size);
  return api;
}

decltype(&clGetPlatformIDs) IcdPlatformLister(void* library) {
  void* (*find)(const char*);
  Resolve(library, "clGetExtensionFunctionAddress", find);
  void* lister = dlsym(library, "clIcdGetPlatformIDsKHR");
  if (!lister && find) lister = find("clIcdGetPlatformIDsKHR");
  return reinterpret_cast<decltype(&clGetPlatformIDs)>(lister);
}

template <typename Getter, typename Object>
std::string TextOf(Getter get, Object object, cl_uint property) {
  size_t size = 0;
  if (get(object, property, 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  get(object, property, size, text.data(), nullptr);
  return text.c_str();
}

Candidate Inspect(const cl_icd_dispatch& api, cl_platform_id platform,
                  cl_device_id device, const std::string& route) {
  const auto text = [&](cl_device_info property) {
    return TextOf(api.clGetDeviceInfo, device, property);
  };
  cl_device_type type = 0;
  cl_uint units = 0;
  api.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, nullptr);
  api.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units,
                      nullptr);
  DeviceInfo info{Backend::kCl, text(CL_DEVICE_NAME)};
  info.driver = absl::StrCat(
      text(CL_DEVICE_VENDOR), " ", text(CL_DRIVER_VERSION), " (",
      TextOf(api.clGetPlatformInfo, platform, CL_PLATFORM_VERSION), ")");
  info.route = route;
  info.software = (type & CL_DEVICE_TYPE_CPU) || IsSoftwareRenderer(info.name);
  info.has_fp16 = absl::StrContains(text(CL_DEVICE_EXTENSIONS), "cl_khr_fp16");
  return {info, device, units, api};
}

// Calls an OpenCL function of the shape (capacity, items, count).
template <typename Item, typename List>
std::vector<Item> ListOf(List list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Item> items(count);
  if (list(count, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

// The devices of every platform, the largest first.
std::vector<Candidate> DevicesOf(void* library, const std::string& name,
                                 Attempts& attempts) {
  const cl_icd_dispatch exported = ExportedApi(library);
  const bool whole = exported.clGetPlatformIDs && exported.clCreateContext;
  const auto lister =
      whole ? exported.clGetPlatformIDs : IcdPlatformLister(library);
  if (!lister) {
    attempts.push_back({name, "has no OpenCL functions"});
    return {};
  }
  const auto platforms = ListOf<cl_platform_id>(lister);
  if (platforms.empty()) attempts.push_back({name, "has no OpenCL platform"});

  std::vector<Candidate> found;
  for (cl_platform_id platform : platforms) {
    const cl_icd_dispatch api = whole ? exported : DispatchedApi(platform);
    const std::string route =
        absl::StrCat(name, ", platform ",
                     TextOf(api.clGetPlatformInfo, platform, CL_PLATFORM_NAME));
    size_t devices = 0;
    // One type at a time: some drivers reject a combination.
    for (cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU}) {
      for (cl_device_id device : ListOf<cl_device_id>([&](auto... out) {
             return api.clGetDeviceIDs(platform, type, out...);
           })) {
        found.push_back(Inspect(api, platform, device, route));
        ++devices;
      }
    }
    if (!devices) attempts.push_back({route, "has no device"});
  }
  absl::c_stable_sort(found, [](const Candidate& a, const Candidate& b) {
    return a.compute_units > b.compute_units;
  });
  return found;
}

void Bind(const cl_icd_dispatch& api) {
  namespace upstream = tflite::gpu::cl;
#define X(name) \
  upstream::name = reinterpret_cast<upstream::PFN_##name>(api.name);
#include "plugin/cl_functions.inc"
#undef X
}

}  // namespace

std::optional<ClChoice> BindOpenCl(const Profile& profile, bool allow_software,
                                   Attempts& attempts) {
  std::vector<std::string> names = profile.opencl_libraries;
  for (const char* name : kLibraries) {
    if (!absl::c_linear_search(names, name)) names.push_back(name);
  }
  DriverChoice<Candidate> choice(allow_software, attempts);
  std::vector<void*> seen;
  for (const std::string& name : names) {
    const auto library = OpenLibrary(name);
    if (!library.ok()) {
      attempts.push_back({name, std::string(library.status().message())});
      continue;
    }
    if (absl::c_linear_search(seen, *library)) continue;
    seen.push_back(*library);
    for (auto& found : DevicesOf(*library, name, attempts)) choice.Offer(found);
    if (choice.settled()) break;
  }
  if (!choice.best()) return std::nullopt;
  Bind(choice.best()->api);
  return ClChoice{choice.best()->info, choice.best()->device};
}

}  // namespace forge
