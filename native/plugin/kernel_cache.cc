#include "plugin/kernel_cache.h"

#include <dirent.h>
#include <farmhash.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "plugin/system.h"

namespace forge {
namespace {

constexpr std::string_view kFormat = "tflite-gpu kernels 1\n";
constexpr std::string_view kSuffix = ".kernels";
constexpr size_t kHexDigits = 32;
constexpr off_t kSizeLimit = 128 << 20;
// A temporary file of this age belongs to a writer that died.
constexpr time_t kAbandonedAfter = 3600;

std::string PathOf(const std::string& folder, const CacheKey& key) {
  return absl::StrCat(folder, "/", key.Hex(), kSuffix);
}

std::string HeaderOf(CacheKey key, std::string_view payload) {
  return absl::StrCat(kFormat, key.Add(payload).Hex(), "\n");
}

// The user may keep other files in the folder.
bool IsOurs(std::string_view name) {
  return name.size() > kHexDigits &&
         absl::c_all_of(name.substr(0, kHexDigits), absl::ascii_isxdigit) &&
         absl::StartsWith(name.substr(kHexDigits), kSuffix);
}

void MakeFolders(const std::string& folder) {
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), 0700);
  }
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

void Trim(const std::string& folder) {
  struct Entry {
    time_t used;
    off_t size;
    std::string path;
  };
  DIR* listing = opendir(folder.c_str());
  if (!listing) return;
  std::vector<Entry> entries;
  while (const dirent* item = readdir(listing)) {
    const std::string path = absl::StrCat(folder, "/", item->d_name);
    struct stat status;
    if (!IsOurs(item->d_name) || lstat(path.c_str(), &status) != 0) continue;
    if (absl::EndsWith(path, kSuffix)) {
      entries.push_back({status.st_mtime, status.st_size, path});
    } else if (std::time(nullptr) - status.st_mtime > kAbandonedAfter) {
      unlink(path.c_str());
    }
  }
  closedir(listing);
  absl::c_sort(entries, [](auto& a, auto& b) { return a.used > b.used; });
  off_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept + entry.size > kSizeLimit) {
      unlink(entry.path.c_str());
    } else {
      kept += entry.size;
    }
  }
}

}  // namespace

CacheKey& CacheKey::Add(std::string_view bytes) {
  const auto field = util::Fingerprint128(bytes.data(), bytes.size());
  const uint64_t chain[] = {low_, high_, util::Uint128Low64(field),
                            util::Uint128High64(field)};
  const auto digest =
      util::Fingerprint128(reinterpret_cast<const char*>(chain), sizeof chain);
  low_ = util::Uint128Low64(digest);
  high_ = util::Uint128High64(digest);
  return *this;
}

CacheKey& CacheKey::Add(int64_t number) {
  return Add({reinterpret_cast<const char*>(&number), sizeof number});
}

std::string CacheKey::Hex() const {
  return absl::StrCat(absl::Hex(high_, absl::kZeroPad16),
                      absl::Hex(low_, absl::kZeroPad16));
}

std::string LoadKernels(const std::string& folder, const CacheKey& key) {
  const std::string path = PathOf(folder, key);
  struct stat status;
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kSizeLimit) {
    return "";
  }
  const std::string entry = ReadFile(path).value_or("");
  const size_t header_size = kFormat.size() + kHexDigits + 1;
  std::string payload = entry.substr(std::min(header_size, entry.size()));
  if (!absl::StartsWith(entry, HeaderOf(key, payload))) return "";
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return payload;
}

void StoreKernels(const std::string& folder, const CacheKey& key,
                  std::string_view payload) {
  MakeFolders(folder);
  const std::string path = PathOf(folder, key);
  std::string temporary = path + ".XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  const bool written = WriteAll(descriptor, HeaderOf(key, payload)) &&
                       WriteAll(descriptor, payload);
  if (close(descriptor) != 0 || !written ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
  Trim(folder);
}

}  // namespace forge
