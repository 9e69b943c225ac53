// Debian's ruy archives call strtol by the name that glibc 2.38 gave it. ruy
// parses only hexadecimal with it, where the two do not differ.
#include <stdlib.h>

long __isoc23_strtol(const char* text, char** end, int base) {
  return strtol(text, end, base);
}
