cc_library(
    name = "vulkan_headers_no_prototypes",
    hdrs = glob([
        "vk_video/*.h",
        "vulkan/*.h",
    ]),
    defines = ["VK_NO_PROTOTYPES"],
    includes = ["."],
)
