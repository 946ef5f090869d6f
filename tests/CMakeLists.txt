find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit-tests ${sources})
target_compile_definitions(unit-tests PRIVATE MANIFESTS="${CMAKE_CURRENT_SOURCE_DIR}/unit/manifests.jsonl")
target_compile_options(unit-tests PRIVATE -O0)
target_link_libraries(unit-tests PRIVATE
  redisstream dapr_proto GTest::gmock_main nlohmann_json::nlohmann_json)
add_test(NAME unit COMMAND unit-tests)

add_subdirectory(bench)
add_subdirectory(sim)
