find_package(OpenSSL REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(ASIO_INCLUDE asio.hpp REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

# The scripts are compiled in, as the rows of a table that store/script_call.cc includes.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS store/lua/*.lua)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  file(READ ${script} text)
  string(APPEND rows "{\"${name}\", R\"lua(${text})lua\"},\n")
endforeach()
file(CONFIGURE OUTPUT lua_sources.inc CONTENT "@rows@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(redisstream STATIC ${sources})
# The fault suite swaps this object for a broken one.
set_source_files_properties(runtime/feed.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(redisstream PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(redisstream SYSTEM PRIVATE ${ASIO_INCLUDE})
target_link_libraries(redisstream
  PUBLIC warnings Threads::Threads
  PRIVATE OpenSSL::SSL CURL::libcurl nlohmann_json::nlohmann_json PkgConfig::HIREDIS)
