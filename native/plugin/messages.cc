#include "plugin/messages.h"

#include <cstdio>

namespace forge {
namespace {

// Python's error reporter cuts each report at 1,023 bytes.
constexpr size_t kLongestReport = 960;

// The length of the next report: whole lines if possible, whole characters
// always, since Python decodes the text as UTF-8.
size_t NextReportSize(std::string_view text) {
  if (text.size() <= kLongestReport) return text.size();
  const size_t line_end = text.rfind('\n', kLongestReport);
  if (line_end != std::string_view::npos) return line_end + 1;
  size_t size = kLongestReport;
  while (size > 1 && (text[size] & 0xC0) == 0x80) --size;
  return size;
}

}  // namespace

void Warn(std::string_view text) {
  std::fprintf(stderr, "tflite-gpu: %.*s\n", static_cast<int>(text.size()),
               text.data());
}

TfLiteStatus Fail(TfLiteContext* context, std::string_view text) {
  while (!text.empty()) {
    const size_t size = NextReportSize(text);
    context->ReportError(context, "%.*s", static_cast<int>(size), text.data());
    text.remove_prefix(size);
  }
  return kTfLiteError;
}

}  // namespace forge
