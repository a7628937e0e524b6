# The project's scripts must find the folders that they would if CTest had been started in the build folder.
foreach(sievert_name CMAKE_BINARY_DIR CMAKE_CURRENT_BINARY_DIR CMAKE_SOURCE_DIR CMAKE_CURRENT_SOURCE_DIR)
  if("${${sievert_name}}" STREQUAL "${sievert_place}")
    set(${sievert_name} "${sievert_folder}")
  endif()
endforeach()
