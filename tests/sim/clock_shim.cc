// Preloaded into the simulator's own redis-server, whose wall clock becomes a number in a file.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <cstdint>
#include <cstdlib>

namespace {

const volatile std::int64_t* MapClock() {
  const char* path = std::getenv("SIMULATOR_CLOCK");  // NOLINT(concurrency-mt-unsafe)
  if (path == nullptr) std::abort();
  void* page = mmap(nullptr, sizeof(std::int64_t), PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (page == MAP_FAILED) std::abort();
  return static_cast<const volatile std::int64_t*>(page);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  static const volatile std::int64_t* const clock = MapClock();
  const std::int64_t micros = *clock;
  time->tv_sec = micros / 1'000'000;
  time->tv_usec = micros % 1'000'000;
  return 0;
}
