cmake_minimum_required(VERSION 3.25)
project(rewrite VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Position-independent, so that the same objects serve the program and the Python module.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fPIC -fno-semantic-interposition")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# It is off in the plain build, which so finds a missing #include.
option(REWRITE_PRECOMPILE "Precompile the headers that most files include" OFF)

# Fused multiply-adds would make folded constants depend on the machine.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(Protobuf REQUIRED)
find_package(pegtl 3 REQUIRED)
find_package(Eigen3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(absl REQUIRED)

# These are headers alone, so users of the installed libraries do not need them.
set(eigen $<BUILD_INTERFACE:Eigen3::Eigen>)
set(json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# One library a layer, so that the linker keeps the layers apart.
function(add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
endfunction()

add_layer(rewrite_engine engine)
target_link_libraries(rewrite_engine
  PUBLIC fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector absl::strings
  PRIVATE TBB::tbb protobuf::libprotobuf-lite ${eigen} ${json})

# Compiled while configuring, so that linters and editors find the header before any build.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema engine/onnx/schema.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema} ${Protobuf_PROTOC_EXECUTABLE})
file(MAKE_DIRECTORY ${generated}/fresh)
execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=${generated}/fresh ${schema}
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(file engine/onnx/schema.pb.h engine/onnx/schema.pb.cc)
  configure_file(${generated}/fresh/${file} ${generated}/${file} COPYONLY)  # Only if it has changed.
endforeach()
target_sources(rewrite_engine PRIVATE ${generated}/engine/onnx/schema.pb.cc)
target_include_directories(rewrite_engine SYSTEM PRIVATE ${generated})

add_layer(rewrite_dsl dsl)
target_link_libraries(rewrite_dsl PUBLIC rewrite_engine PRIVATE $<BUILD_INTERFACE:taocpp::pegtl>)

add_layer(rewrite_kernels kernels)
target_link_libraries(rewrite_kernels PUBLIC rewrite_engine PRIVATE ${eigen} ${json})

add_layer(rewrite_library tools/api)
target_link_libraries(rewrite_library PRIVATE rewrite_dsl rewrite_kernels ${json})
target_include_directories(rewrite_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tools/api/include>)
target_compile_features(rewrite_library INTERFACE cxx_std_20)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS tools/rewrite-run/*.cpp)
add_executable(rewrite-run ${cli_sources})
target_compile_definitions(rewrite-run PRIVATE REWRITE_VERSION="${PROJECT_VERSION}")
target_link_libraries(rewrite-run PRIVATE rewrite_library rewrite_dsl rewrite_kernels CLI11::CLI11 ${json})
include(tools/package/static_libraries.cmake)
add_executable(rewrite::rewrite-run ALIAS rewrite-run)
add_library(rewrite::rewrite ALIAS rewrite_library)

if(REWRITE_PRECOMPILE)
  foreach(target rewrite_engine rewrite_dsl rewrite_kernels rewrite_library rewrite-run)
    target_precompile_headers(${target} PRIVATE
      <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <fmt/format.h>
      <algorithm> <cmath> <filesystem> <functional> <map> <numeric> <random> <set>
      engine/ir/graph.hpp engine/semantics/context.hpp)
  endforeach()
endif()

# The program finds these beside itself, in a build as when installed.
foreach(folder rules kernels)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${folder} SYMBOLIC)
endforeach()

# pip builds the Python package and nothing else.
if(SKBUILD)
  add_subdirectory(tools/python)
  return()
endif()

include(tools/package/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
