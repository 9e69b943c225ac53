// Byte strings that lie end to end, each after its length.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace forge {

inline void AppendField(std::string& out, std::string_view field) {
  const uint32_t size = field.size();
  out.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

inline std::optional<std::string_view> TakeField(std::string_view& in) {
  uint32_t size;
  if (in.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, in.data(), sizeof size);
  if (in.size() - sizeof size < size) return std::nullopt;
  const std::string_view field = in.substr(sizeof size, size);
  in.remove_prefix(sizeof size + size);
  return field;
}

}  // namespace forge
