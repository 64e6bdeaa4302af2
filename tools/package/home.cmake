# Installs what the program reads at run time, from the checkout at `root` to the folder `home`.
function(install_rules_and_kernels root home)
  install(DIRECTORY ${root}/rules DESTINATION ${home})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/kernels/*.c ${root}/kernels/*.h)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    install(FILES ${root}/${source} DESTINATION ${home}/${folder})
  endforeach()
endfunction()
