// An OpenCL library for tests. It forwards to the real loader, which the test
// links as libRealOpenCL.so, and presents that loader's device as a board's
// GPU. The real compiler still builds every kernel; no vendor's compiler runs.
//
//   SIMULATED_GPU          a key of kGpus
//   SIMULATED_FP16         1 or 0: whether cl_khr_fp16 is offered
//   SIMULATED_REJECT       fp16, 3d or all: which kernels fail to build
//   SIMULATED_BUILD_LOG    the log of a rejected kernel, in place of the usual
//   SIMULATED_EMPTY_FIRST  1 lists a platform with no device first
//   SIMULATED_DUMP         a folder that receives each kernel's source
//   SIMULATED_DISPATCHES   a file that receives each dispatch's work group
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

namespace {

struct Gpu {
  const char* name;
  const char* vendor;
  cl_uint compute_units;
  size_t work_group_size;
};

// Figures from clinfo reports by the boards' users. None was found for the size
// of the GC7000L's work groups, so it takes that of the GC7000XSVX.
const std::map<std::string, Gpu> kGpus = {
    {"vivante",
     {"Vivante OpenCL Device GC7000L.6214.0000", "Vivante Corporation", 1,
      1024}},
    {"mali-t860", {"Mali-T860", "ARM", 4, 256}},
    {"mali-g52", {"Mali-G52", "ARM", 2, 384}},
    {"mali-g610", {"Mali-G610 r0p0", "ARM", 4, 1024}},
};

// From tensorflow/tensorflow#62753 and #60936.
constexpr char kFp16Log[] =
    "(97:0) : error : conversion between different vector types not allowed\n"
    "(98:0) : error : conversion between different vector types not allowed\n"
    "(99:0) : error : conversion between different vector types not allowed\n";
constexpr char k3dLog[] =
    "error: OpenCL extension 'cl_khr_3d_image_writes' is not supported\n";

// Mesa 25.0 aborts on these two functions, which the boards' drivers have.
constexpr char kHalfImages[] =
    "#define read_imageh(...) convert_half4(read_imagef(__VA_ARGS__))\n"
    "#define write_imageh(i, at, v) write_imagef(i, at, convert_float4(v))\n";

char empty_platform_storage;
const auto kEmptyPlatform =
    reinterpret_cast<cl_platform_id>(&empty_platform_storage);

std::string Setting(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

const Gpu& TheGpu() { return kGpus.at(Setting("SIMULATED_GPU", "mali-t860")); }

// The (capacity, value, size) tail of every OpenCL query.
struct Reply {
  size_t capacity;
  void* value;
  size_t* size;

  cl_int Bytes(const void* bytes, size_t count) const {
    if (size) *size = count;
    if (value && capacity < count) return CL_INVALID_VALUE;
    if (value) std::memcpy(value, bytes, count);
    return CL_SUCCESS;
  }
  cl_int Text(const std::string& text) const {
    return Bytes(text.c_str(), text.size() + 1);
  }
  template <typename T>
  cl_int Value(const T& item) const {
    return Bytes(&item, sizeof item);
  }
};

std::string Extensions() {
  std::string list = "cl_khr_byte_addressable_store";
  if (Setting("SIMULATED_FP16", "1") == "1") list += " cl_khr_fp16";
  if (Setting("SIMULATED_REJECT") != "3d") list += " cl_khr_3d_image_writes";
  return list;
}

std::string SourceOf(cl_program program) {
  size_t size = 0;
  REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, '\0');
  REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, &source[0], nullptr);
  return source.c_str();
}

// The build log if `program` is to be rejected; otherwise empty.
std::string Rejection(cl_program program) {
  const std::string source = SourceOf(program);
  const std::string reject = Setting("SIMULATED_REJECT");
  const auto has = [&](const char* text) {
    return source.find(text) != std::string::npos;
  };
  if (reject == "3d" && has("cl_khr_3d_image_writes")) return k3dLog;
  if (reject == "all" || (reject == "fp16" && has("half4"))) {
    return Setting("SIMULATED_BUILD_LOG", kFp16Log);
  }
  return "";
}

}  // namespace

extern "C" {

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id* platforms,
                        cl_uint* count) {
  if (Setting("SIMULATED_EMPTY_FIRST") != "1") {
    return REAL(clGetPlatformIDs)(capacity, platforms, count);
  }
  if (count) *count = 2;
  if (capacity > 0) platforms[0] = kEmptyPlatform;
  return capacity > 1 ? REAL(clGetPlatformIDs)(1, platforms + 1, nullptr)
                      : CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info property,
                         size_t capacity, void* value, size_t* size) {
  const Reply reply{capacity, value, size};
  if (platform == kEmptyPlatform) return reply.Text("Empty");
  if (property == CL_PLATFORM_NAME) return reply.Text("Simulated");
  if (property == CL_PLATFORM_VERSION)
    return reply.Text("OpenCL 1.2 simulated");
  return REAL(clGetPlatformInfo)(platform, property, capacity, value, size);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type,
                      cl_uint capacity, cl_device_id* devices, cl_uint* count) {
  if (platform == kEmptyPlatform || !(type & CL_DEVICE_TYPE_GPU)) {
    return CL_DEVICE_NOT_FOUND;
  }
  return REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, capacity, devices,
                              count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info property,
                       size_t capacity, void* value, size_t* size) {
  const Reply reply{capacity, value, size};
  const Gpu& gpu = TheGpu();
  const size_t limit = gpu.work_group_size;
  const size_t limits[] = {limit, limit, limit};
  switch (property) {
    case CL_DEVICE_NAME:
      return reply.Text(gpu.name);
    case CL_DEVICE_VENDOR:
      return reply.Text(gpu.vendor);
    case CL_DEVICE_VERSION:
      return reply.Text("OpenCL 1.2 ");
    case CL_DEVICE_OPENCL_C_VERSION:
      return reply.Text("OpenCL C 1.2 ");
    case CL_DEVICE_EXTENSIONS:
      return reply.Text(Extensions());
    case CL_DEVICE_TYPE:
      return reply.Value(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return reply.Value(gpu.compute_units);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return reply.Value(limit);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return reply.Value(limits);
  }
  return REAL(clGetDeviceInfo)(device, property, capacity, value, size);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info property,
                                size_t capacity, void* value, size_t* size) {
  if (property == CL_KERNEL_WORK_GROUP_SIZE) {
    return Reply{capacity, value, size}.Value(TheGpu().work_group_size);
  }
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, property, capacity,
                                        value, size);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                              cl_uint rank, const size_t* offset,
                              const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_for,
                              cl_event* event) {
  size_t items = 1;
  for (cl_uint i = 0; local && i < rank; ++i) items *= local[i];
  if (items > TheGpu().work_group_size) return CL_INVALID_WORK_GROUP_SIZE;
  const std::string log = Setting("SIMULATED_DISPATCHES");
  if (!log.empty() && local && rank == 3) {
    std::ofstream(log, std::ios::app)
        << local[0] << " " << local[1] << " " << local[2] << "\n";
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global,
                                      local, waits, wait_for, event);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                     const char** texts, const size_t* lengths,
                                     cl_int* error) {
  static std::atomic<int> dumped{0};
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    const bool sized = lengths && lengths[i];
    source.append(texts[i], sized ? lengths[i] : std::strlen(texts[i]));
  }
  if (const std::string folder = Setting("SIMULATED_DUMP"); !folder.empty()) {
    std::ofstream(folder + "/" + std::to_string(dumped++) + ".cl") << source;
  }
  if (source.find("_imageh") != std::string::npos)
    source.insert(0, kHalfImages);
  const char* text = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, error);
}

cl_int clBuildProgram(cl_program program, cl_uint count,
                      const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  if (!Rejection(program).empty()) return CL_BUILD_PROGRAM_FAILURE;
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info property, size_t capacity,
                             void* value, size_t* size) {
  const std::string log = Rejection(program);
  if (property == CL_PROGRAM_BUILD_LOG && !log.empty()) {
    return Reply{capacity, value, size}.Text(log);
  }
  return REAL(clGetProgramBuildInfo)(program, device, property, capacity, value,
                                     size);
}

}  // extern "C"
