# rewrite_add_tests(NAME [PATH]... [FLAG]...)
#
# Adds the CTest test NAME, which runs `rewrite-run test` with the other arguments in the current source folder.
function(rewrite_add_tests name)
  add_test(NAME ${name} COMMAND rewrite::rewrite-run test ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
