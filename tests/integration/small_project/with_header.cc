// Only the precompiled header declares std::string.
std::string Twice(const std::string& text) { return text + text; }
