# What only ranks with cores of their own do. Unbound, they count as such beside other tests' jobs.
foreach(name flush shuttles straight)
    add_executable(shm_${name} ${name}.c)
    target_include_directories(shm_${name} PRIVATE ../mpi)
    target_link_libraries(shm_${name} mpi_standard)
    add_test(NAME shm/${name}
        COMMAND ${PROJECT_BINARY_DIR}/bin/mpiexec --bind-to none -n 2 $<TARGET_FILE:shm_${name}>)
    set_tests_properties(shm/${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endforeach()
