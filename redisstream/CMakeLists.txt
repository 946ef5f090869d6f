find_package(absl REQUIRED)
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

# These files are all that touches the machine: its clock, randomness, threads, files and network.
# The simulator links the rest with its own versions of them.
set(platform io/clock.cc io/http_client.cc io/loop.cc io/random.cc io/socket.cc io/system.cc io/tls.cc)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${platform})

add_library(redisstream_core STATIC ${sources})
# The fault suite swaps the first for a broken one, and the second changes with every script.
set_source_files_properties(runtime/feed.cc store/script_call.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(redisstream_core PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(redisstream_core
  PUBLIC warnings Threads::Threads
  PRIVATE absl::strings absl::str_format absl::time
          OpenSSL::Crypto nlohmann_json::nlohmann_json PkgConfig::HIREDIS)

add_library(redisstream_platform OBJECT ${platform})
target_include_directories(redisstream_platform SYSTEM PRIVATE ${ASIO_INCLUDE})
target_link_libraries(redisstream_platform PUBLIC redisstream_core PRIVATE absl::strings OpenSSL::SSL CURL::libcurl)

# The whole library.
add_library(redisstream INTERFACE)
target_link_libraries(redisstream INTERFACE redisstream_platform $<TARGET_OBJECTS:redisstream_platform>)
