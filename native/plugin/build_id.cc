// In a file of its own, so that a new value recompiles nothing else.
namespace forge {

extern const char kBuildId[] = FORGE_BUILD_ID;

}  // namespace forge
