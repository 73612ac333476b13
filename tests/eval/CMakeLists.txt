# The other host tests leave out this check, to compile sooner. Linked with theirs, its templates could lose it too.
ingot_add_catch_tests(ingot_address_tests host addresses.cpp)
target_compile_options(ingot_address_tests PRIVATE -fsanitize=pointer-overflow -fno-sanitize-recover=all)
