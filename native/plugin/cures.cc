#include "plugin/cures.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "plugin/system.h"

namespace forge {
namespace {

constexpr const char* kDeviceNodes[] = {
    "/dev/mali*", "/dev/galcore",         "/dev/dri/renderD*",
    "/dev/nvmap", "/dev/nvhost-ctrl-gpu", "/dev/nvidia[0-9]*"};

std::string PermissionCure(const std::string& node) {
  struct stat status{};
  stat(node.c_str(), &status);
  group entry, *owner = nullptr;
  char buffer[4096];
  getgrgid_r(status.st_gid, &entry, buffer, sizeof buffer, &owner);
  const bool joinable = owner && status.st_gid != 0 && status.st_mode & S_IWGRP;
  return absl::StrCat("No permission to use ", node, ". Run: ",
                      joinable
                          ? ""
                          : absl::StrCat("sudo chgrp video ", node,
                                         " && sudo chmod g+rw ", node, " && "),
                      "sudo usermod -aG ", joinable ? owner->gr_name : "video",
                      " $USER, then log in again.");
}

void AddNodeCures(std::vector<std::string>& cures) {
  bool any = false;
  for (const char* pattern : kDeviceNodes) {
    for (const std::string& node : SystemPaths(pattern)) {
      any = true;
      if (access(node.c_str(), R_OK | W_OK) != 0) {
        cures.push_back(PermissionCure(node));
      }
    }
  }
  if (!any) {
    cures.push_back(
        "There is no GPU device node (/dev/mali0, /dev/dri/renderD128, "
        "/dev/galcore, /dev/nvmap). Load the GPU's kernel driver; in a "
        "container, pass the node in with --device.");
  }
}

}  // namespace

std::vector<std::string> CuresFor(const Attempts& attempts) {
  const auto saw = [&](std::string_view place, std::string_view outcome) {
    return absl::c_any_of(attempts, [&](const Attempt& attempt) {
      return absl::StrContains(attempt.place, place) &&
             absl::StrContains(attempt.outcome, outcome);
    });
  };
  std::vector<std::string> cures;
  AddNodeCures(cures);
  if (saw("libOpenCL.so", "no OpenCL platform") &&
      SystemPaths("/etc/OpenCL/vendors/*.icd").empty()) {
    cures.push_back(
        "There is no ICD file in /etc/OpenCL/vendors. Write your driver's path "
        "to one: echo /path/to/driver.so | sudo tee "
        "/etc/OpenCL/vendors/gpu.icd");
  }
  if (saw("platform rusticl", "has no device")) {
    cures.push_back(
        "Mesa's OpenCL shows a GPU only when RUSTICL_ENABLE names its driver: "
        "export RUSTICL_ENABLE=panfrost (Mali) or v3d (Raspberry Pi).");
  }
  if (saw("libOpenCL.so.1", "not installed")) {
    cures.push_back(
        "For OpenCL, install your board's driver, or Mesa's: sudo apt install "
        "mesa-opencl-icd. A Jetson has no OpenCL.");
  }
  if (saw("libEGL.so.1", "not installed")) {
    cures.push_back("For OpenGL ES: sudo apt install libegl1 libgles2");
  }
  if (cures.empty()) {
    cures.push_back(
        "Check that the GPU's driver matches the kernel: clinfo or eglinfo "
        "should name the GPU.");
  }
  return cures;
}

}  // namespace forge
