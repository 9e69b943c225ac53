// A folder of compiled programs that processes may share.
//
// An entry is the file <key>.kernels: a format line, a checksum of the key and
// the payload, then the payload. It appears by rename, so it is whole or
// absent. No failure here is an error; at worst the caller compiles again.
#pragma once

#include <string>
#include <string_view>

namespace forge {

// A 128-bit digest of a sequence of fields.
class CacheKey {
 public:
  CacheKey& Add(std::string_view bytes);
  CacheKey& Add(int64_t number);
  std::string Hex() const;

 private:
  uint64_t low_ = 0;
  uint64_t high_ = 0;
};

// Empty unless the entry is there and sound.
std::string LoadKernels(const std::string& folder, const CacheKey& key);

// Also drops the least recently used entries beyond the size limit.
void StoreKernels(const std::string& folder, const CacheKey& key,
                  std::string_view payload);

}  // namespace forge
