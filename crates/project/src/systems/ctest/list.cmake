# Reads the project's tests, and notes what CTest's list of them leaves out.
subdirs("${sievert_folder}")
execute_process(COMMAND /usr/bin/env -0 OUTPUT_FILE "${sievert_place}/sievert-environment")
file(WRITE "${sievert_place}/sievert-version" "${CMAKE_VERSION}")
set(sievert_resources "")
if(EXISTS "${CTEST_RESOURCE_SPEC_FILE}")
  file(READ "${CTEST_RESOURCE_SPEC_FILE}" sievert_resources)
endif()
file(WRITE "${sievert_place}/sievert-resources" "${sievert_resources}")
