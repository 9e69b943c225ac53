#include <vector>

std::vector<int> Zeros(int count) { return std::vector<int>(count); }
