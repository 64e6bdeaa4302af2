# What `cmake --install` and CPack install. Every path within it is relative, so the whole can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/home.cmake)

# The program finds `rules` and `kernels` in its own real folder, so it lives with them and bin/ has a link.
set(home lib/rewrite)
install(TARGETS rewrite-run EXPORT rewrite-program DESTINATION ${home})
install_rules_and_kernels(${PROJECT_SOURCE_DIR} ${home})

set(staged ${PROJECT_BINARY_DIR}/staged)
file(MAKE_DIRECTORY ${staged})
file(CREATE_LINK ../${home}/rewrite-run ${staged}/rewrite-run SYMBOLIC)
install(FILES ${staged}/rewrite-run DESTINATION bin)

# Only rewrite::rewrite is for users. The headers of the layers beneath it are not installed.
set_target_properties(rewrite_library PROPERTIES EXPORT_NAME rewrite)
foreach(layer engine dsl kernels)
  set_target_properties(rewrite_${layer} PROPERTIES EXPORT_NAME internal_${layer})
endforeach()
target_compile_definitions(rewrite_library INTERFACE $<INSTALL_INTERFACE:REWRITE_HOME="$<INSTALL_PREFIX>/${home}">)
install(TARGETS rewrite_library rewrite_engine rewrite_dsl rewrite_kernels EXPORT rewrite-libraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY tools/api/include/ TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY tools/editor DESTINATION ${CMAKE_INSTALL_DATADIR}/rewrite PATTERN node_modules EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rewrite)
write_basic_package_version_file(${staged}/rewrite-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES tools/package/rewrite-config.cmake tools/package/add_tests.cmake ${staged}/rewrite-config-version.cmake
        DESTINATION ${package_folder})
foreach(export rewrite-program rewrite-libraries)
  install(EXPORT ${export} NAMESPACE rewrite:: DESTINATION ${package_folder})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME rewrite-run)
set(CPACK_PACKAGE_CONTACT "The rewrite-run project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Term-rewriting engine for neural networks")
set(CPACK_PACKAGE_DESCRIPTION "Applies the rules in .rules files to an ONNX model, and writes ONNX or C.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "graphviz, qemu-user, libabsl-dev, libfmt-dev, libprotobuf-dev, libtbb-dev")
include(CPack)
