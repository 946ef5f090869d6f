find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(OPS REQUIRED IMPORTED_TARGET prometheus-cpp-core)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(dapr-redisstream ${sources})
target_compile_definitions(dapr-redisstream PRIVATE REDISSTREAM_VERSION="${PROJECT_VERSION}")
target_link_libraries(dapr-redisstream PRIVATE
  redisstream dapr_proto CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog yaml-cpp
  absl::strings absl::str_format PkgConfig::OPS)
