# The clock that our redis-server reads. Redis has no sanitizer's runtime, so this must need none.
add_library(simulator-clock MODULE clock_shim.cc)
target_link_libraries(simulator-clock PRIVATE warnings)
target_compile_options(simulator-clock PRIVATE -fno-sanitize=all)
target_link_options(simulator-clock PRIVATE -fno-sanitize=all)

# These are objects and no archive, as the library needs them in turn: they are its platform.
file(GLOB sources CONFIGURE_DEPENDS *.cc checks/*.cc)
list(FILTER sources EXCLUDE REGEX "/(main|clock_shim|[a-z]+_test)\\.cc$")
add_library(simulation OBJECT ${sources})
set_target_properties(simulation PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(simulation PRIVATE CLOCK_SHIM="$<TARGET_FILE:simulator-clock>")
target_link_libraries(simulation PUBLIC redisstream_core)

add_executable(simulator main.cc)
target_link_libraries(simulator PRIVATE simulation)
add_dependencies(simulator simulator-clock)

add_executable(simulator-tests checks_test.cc server_test.cc)
target_link_libraries(simulator-tests PRIVATE simulation GTest::gmock_main)
add_dependencies(simulator-tests simulator-clock)

# These do little work, and compile far sooner unoptimised.
target_compile_options(simulator PRIVATE -O0)
target_compile_options(simulator-tests PRIVATE -O0)
