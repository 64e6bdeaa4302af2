# The compiled part of the Python package. pip reaches it from the top CMakeLists.txt, which compiles the libraries
# and the program. As a project of its own, it takes them from an installation instead.
cmake_minimum_required(VERSION 3.25)
project(rewrite_python VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
if(PROJECT_IS_TOP_LEVEL)
  find_package(rewrite ${PROJECT_VERSION} EXACT REQUIRED)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend native/module.cpp)
target_compile_definitions(_native PRIVATE REWRITE_VERSION="${PROJECT_VERSION}")
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(_native PRIVATE ${root})
target_link_libraries(_native PRIVATE rewrite::rewrite)
# Only the module's entry point is exported, so none of its symbols can clash with another package's.
target_link_options(_native PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/native/exports.map LINKER:--as-needed)

include(${root}/tools/package/home.cmake)
install(TARGETS _native DESTINATION rewrite_run)
install(PROGRAMS $<TARGET_FILE:rewrite::rewrite-run> DESTINATION rewrite_run/home)
install_rules_and_kernels(${root} rewrite_run/home)
install(FILES _rewrite_run_launcher.py DESTINATION .)
