# cmake -S examples -B build -DCMAKE_PREFIX_PATH=/path/to/the/sdk && cmake --build build
cmake_minimum_required(VERSION 3.10)
project(run_model C)

find_package(TFLiteGpu 2.14 REQUIRED)
add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE TFLiteGpu::delegate)
