# A few random statements of each vocabulary. run.py takes any number, and runs them on a GPU too.

set(run python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/run.py")
set(on_host --host --jobs=1 "--compiler=${CMAKE_CXX_COMPILER}" "--cuda=${CUDAToolkit_BIN_DIR}/.."
            "--flags=-fsanitize=undefined -fno-sanitize=null,vptr -fno-sanitize-recover=all")
ingot_add_integration_test("random statements: the basic vocabulary on the host" ${run} check 0:4 ${on_host})
ingot_add_integration_test("random statements: the wider vocabulary on the host" ${run} check
                           1000000,1000001,1000005,1000006 ${on_host})
ingot_add_integration_test("random statements: schemes on the host" ${run} check 2000000:2000002 ${on_host})

list(GET CMAKE_CUDA_ARCHITECTURES 0 architecture)
string(REGEX REPLACE "^([0-9]+).*" "sm_\\1" architecture "${architecture}")
ingot_add_integration_test("random statements: one compiles for the GPU" ${run} compile 1000003
                           "--compiler=${CMAKE_CUDA_COMPILER}" --arch=${architecture})
