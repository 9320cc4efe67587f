# One library for each binary interface: the generated binding layer, linked with the core.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(api ${PROJECT_SOURCE_DIR}/api)
file(GLOB chapters CONFIGURE_DEPENDS ${api}/functions/*.txt)
file(GLOB generator_inputs CONFIGURE_DEPENDS ${api}/*.txt ${api}/generator/*.py *.in */*.in)
file(GLOB shared_sources CONFIGURE_DEPENDS *.c)

# Defines the target mpi_<abi>. The two directories are relative to the prefix.
function(add_abi abi name soversion include_dir library_dir)
    set(header ${PROJECT_BINARY_DIR}/${include_dir}/mpi.h)
    set(extensions ${PROJECT_BINARY_DIR}/${include_dir}/mpi-ext.h)
    set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/${abi})
    set(generated ${generated_dir}/conversions.h ${generated_dir}/conversions.c
        ${generated_dir}/casts.c)
    foreach(chapter ${chapters})
        get_filename_component(stem ${chapter} NAME_WE)
        list(APPEND generated ${generated_dir}/${stem}.c)
    endforeach()

    # The generator leaves unchanged files alone, so only the stamp shows that it has run.
    add_custom_command(
        OUTPUT ${generated_dir}/stamp
        BYPRODUCTS ${header} ${extensions} ${generated}
        COMMAND Python3::Interpreter -B -m generator ${abi} ${header} ${generated_dir}
        COMMAND ${CMAKE_COMMAND} -E touch ${generated_dir}/stamp
        DEPENDS ${chapters} ${generator_inputs}
        WORKING_DIRECTORY ${api}
        COMMENT "Generating the bindings of the ${abi} ABI")
    add_custom_target(generate_${abi} DEPENDS ${generated_dir}/stamp)

    # These are large, and built three times. Nobody inspects their variables, and the sanitizers
    # take nine times as long to compile them optimised. The report of a hang needs the exported
    # function on the stack, so GCC must not move its body to another.
    set(options -g1 $<$<BOOL:${PLAIT_SANITIZE}>:-O0> $<$<C_COMPILER_ID:GNU>:-fno-partial-inlining>)
    set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "${options}")

    file(GLOB own_sources CONFIGURE_DEPENDS ${abi}/*.c)
    add_library(mpi_${abi} SHARED ${generated} ${shared_sources} ${own_sources})
    add_dependencies(mpi_${abi} generate_${abi} plait_mark)
    target_include_directories(mpi_${abi}
        PUBLIC ${PROJECT_BINARY_DIR}/${include_dir}
        PRIVATE ${abi} ${generated_dir})
    target_link_libraries(mpi_${abi} PRIVATE plait_core)
    # Plait's own threads may still run when a plug-in that uses MPI is unloaded.
    target_link_options(mpi_${abi}
        PRIVATE LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    if(NOT PLAIT_SANITIZE) # Clang leaves the sanitizers' symbols to the program.
        target_link_options(mpi_${abi} PRIVATE LINKER:-z,defs)
    endif()
    # Two of them are libmpi, and share a folder: only MPICH's has the name without a number too.
    set(naming SOVERSION ${soversion})
    if(abi STREQUAL openmpi)
        set(naming SUFFIX .so.${soversion})
    endif()
    set_target_properties(mpi_${abi} PROPERTIES
        OUTPUT_NAME ${name}
        ${naming}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${library_dir}
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

    install(TARGETS mpi_${abi} DESTINATION ${library_dir})
    install(FILES ${header} ${extensions} DESTINATION ${include_dir})
endfunction()

add_abi(standard mpi_abi 1 include lib)
add_abi(mpich mpi 12 include/plait/mpich lib/plait)
add_abi(openmpi mpi 40 include/plait/openmpi lib/plait)
