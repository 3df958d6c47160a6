# A project whose build is green, with two latent bugs among things that only look like bugs.
# -DFIXED=ON mends the two. -DBROKEN=ON adds a program with each bug that a linker would notice.
cmake_minimum_required(VERSION 3.16)
project(depot C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 11)
add_compile_options(-O2 -Wall -Werror $<$<BOOL:${FIXED}>:-DFIXED>)

add_library(store SHARED store/owner.cpp store/user.cpp store/shapes.cpp)
set_target_properties(store PROPERTIES VERSION 1.2.3 SOVERSION 1 CXX_VISIBILITY_PRESET hidden)
target_precompile_headers(store PRIVATE store/store.h)

add_library(filter STATIC filter/filter.c filter/io.c)
target_link_libraries(filter m)
add_library(options OBJECT tools/options.c)

add_executable(pack tools/pack.cpp)
target_link_libraries(pack store filter options)
add_executable(unpack tools/unpack.cpp tools/options.c)

if(BROKEN)
  add_executable(broken broken/main.cpp broken/parts.cpp)
  target_link_libraries(broken store)
endif()
