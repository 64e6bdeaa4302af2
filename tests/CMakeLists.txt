find_package(Catch2 REQUIRED)

add_library(test_main OBJECT main.cpp)
target_include_directories(test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC $<IF:$<TARGET_EXISTS:Catch2::Catch2WithMain>,Catch2::Catch2WithMain,Catch2::Catch2>)
target_compile_definitions(test_main PUBLIC REWRITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(test_main PUBLIC -O0)  # Tests take longer to compile than to run.

# One program a folder: tests/engine/extract/*_test.cpp become `test_engine_extract`.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE "/" "_" name "test_${folder}")
  if(NOT TARGET ${name})
    add_executable(${name})
    target_link_libraries(${name} PRIVATE test_main rewrite_dsl rewrite_kernels)
    add_test(NAME ${folder} COMMAND ${name})
  endif()
  target_sources(${name} PRIVATE ${source})
endforeach()
target_link_libraries(test_tools_api PRIVATE rewrite_library)
target_sources(test_tools_rewrite-run PRIVATE ${PROJECT_SOURCE_DIR}/tools/rewrite-run/heap.cpp)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
# The Python package is tested through its wheel, which needs position-independent code and no sanitizer.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND EXISTS ${PROJECT_SOURCE_DIR}/.venv)
  add_test(NAME wheel COMMAND ${PROJECT_SOURCE_DIR}/tools/package/build_wheel ${PROJECT_BINARY_DIR})
  set_tests_properties(wheel PROPERTIES FIXTURES_SETUP wheel)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  list(FILTER scripts EXCLUDE REGEX ^tools/python/)
endif()
foreach(script IN LISTS scripts)
  add_test(NAME ${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_pytest tests/${script}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES
    ENVIRONMENT REWRITE_RUN=$<TARGET_FILE:rewrite-run>
    SKIP_RETURN_CODE 77)
  if(script MATCHES ^tools/python/)
    set_tests_properties(${script} PROPERTIES FIXTURES_REQUIRED wheel)
  endif()
endforeach()

# It checks every standard rule, which under the sanitizers can take half of CTest's default limit.
set_tests_properties(tools/test_authoring.py PROPERTIES COST 1000 TIMEOUT 3600)

include(${PROJECT_SOURCE_DIR}/tools/package/add_tests.cmake)
rewrite_add_tests(rules ${PROJECT_SOURCE_DIR}/rules)
rewrite_add_tests(language language)
rewrite_add_tests(compatibility compatibility)

add_subdirectory(fuzz)
