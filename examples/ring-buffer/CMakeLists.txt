cmake_minimum_required(VERSION 3.14)
project(ring_buffer C)

add_library(ring src/ring.c)
target_include_directories(ring PUBLIC src)

enable_testing()
add_executable(test_ring tests/test_ring.c)
target_link_libraries(test_ring ring)
foreach(name starts_empty keeps_order refuses_when_full)
  add_test(NAME ${name} COMMAND test_ring ${name})
endforeach()
