ingot_add_integration_test("bench: check_kernels.py finds faults" "${CMAKE_COMMAND}" -E env
                           "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench" python3 -B
                           "${CMAKE_CURRENT_SOURCE_DIR}/check_kernels_test.py")
