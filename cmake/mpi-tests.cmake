# Runs Ingot's own programs under mpiexec. A consumer never runs this file.

# ingot_add_mpi_tests(<name> <target> RANKS <count>... [ARGUMENTS <argument>...])
function(ingot_add_mpi_tests name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "RANKS;ARGUMENTS")
  # By default Open MPI refuses both root, as in a container, and more ranks than cores.
  set(permissions OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME "${name}, ${ranks} ranks"
             COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${target}>
                     ${arg_ARGUMENTS})
    set_tests_properties("${name}, ${ranks} ranks"
                         PROPERTIES ENVIRONMENT "${permissions}" PROCESSORS ${ranks} RESOURCE_LOCK mpiexec)
  endforeach()
endfunction()
