include_directories(${CMAKE_CURRENT_SOURCE_DIR})
# Merged loads cannot take their values from narrower stores, and so wait for all stores before
# those: on the way of a message, for another core.
add_compile_options(-fno-tree-slp-vectorize)
# GCC clears a struct of 100 bytes with "rep stos", which takes 10 ns to start.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign)
endif()

# The target plait_<name>, and the file lib/plait/<name>.so, which is loaded when a job needs it.
# The arguments after `library` are its sources.
function(add_module name library)
    add_library(plait_${name} MODULE ${ARGN})
    target_link_libraries(plait_${name} ${library})
    set_target_properties(plait_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plait
                          INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS plait_${name} DESTINATION lib/plait)
endfunction()

file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(plait_base STATIC ${base_sources})
target_include_directories(plait_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Before glibc 2.34 these are libraries of their own.
find_package(Threads REQUIRED)
target_link_libraries(plait_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# libsodium is linked in, and hidden, since the containers that programs run in lack it.
find_library(PLAIT_SODIUM libsodium.a REQUIRED DOC "A package manager may name its shared library")
find_path(sodium_headers sodium.h REQUIRED)
file(GLOB net_sources CONFIGURE_DEPENDS net/*.c)
add_library(plait_net STATIC ${net_sources})
target_include_directories(plait_net SYSTEM PUBLIC ${sodium_headers})
target_link_libraries(plait_net PUBLIC plait_base ${PLAIT_SODIUM})
target_link_options(plait_net INTERFACE LINKER:--exclude-libs,libsodium.a)

add_subdirectory(watch)

# Everything below the binary interfaces. Each ABI's library links this same archive.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS boot/*.c layout/*.c transport/*.c engine/*.c mpi/*.c)
add_library(plait_core STATIC ${core_sources})
target_link_libraries(plait_core PUBLIC plait_watch)
# Reductions are vectorised, yet round as scalar C does: no multiplication fuses with an addition.
set_source_files_properties(layout/kernel.c layout/kernel_avx2.c layout/kernel_avx512.c
    PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-falign-loops=32;-ffp-contract=off")
# GCC 14 does not see that a marker on the stack leaves its list again.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    set_source_files_properties(transport/tcp/tcp.c PROPERTIES COMPILE_OPTIONS -Wno-dangling-pointer)
endif()

# An empty library, by whose place in the loader's list layout/gpu/watch.c sees others arrive.
file(CONFIGURE OUTPUT mark.c CONTENT "int plait_mark;\n")
add_library(plait_mark MODULE ${CMAKE_CURRENT_BINARY_DIR}/mark.c)
target_compile_options(plait_mark PRIVATE -fno-sanitize=all)
target_link_options(plait_mark PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,noseparate-code)
set_target_properties(plait_mark PROPERTIES PREFIX "" OUTPUT_NAME mark
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plait)
install(TARGETS plait_mark DESTINATION lib/plait)

add_subdirectory(abi)
add_subdirectory(abi/fortran)
add_subdirectory(launcher)
add_subdirectory(pmix)
add_subdirectory(rdma)
add_subdirectory(report)
add_subdirectory(cli)
