#include "redisstream/model/backoff.h"

#include <absl/strings/str_cat.h>

#include <random>

namespace redisstream {
namespace {

std::mt19937_64& Generator() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return generator;
}

}  // namespace

Millis Jittered(Millis span, double low, double high) {
  const double factor = std::uniform_real_distribution(low, high)(Generator());
  return std::chrono::ceil<Millis>(span * factor);
}

std::string RandomToken() { return absl::StrCat(absl::Hex(Generator()(), absl::kZeroPad16)); }

}  // namespace redisstream
