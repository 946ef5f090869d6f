#include "redisstream/model/backoff.h"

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

std::string RandomToken() {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string token(16, '0');
  for (char& digit : token) digit = kDigits[Generator()() % kDigits.size()];
  return token;
}

}  // namespace redisstream
