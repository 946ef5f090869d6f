#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>

namespace redisstream {

// Errors are classified once, by the repair they need. Callers never inspect the text.
enum class ErrorKind {
  kInvalid,     // Bad input: repeating it cannot help.
  kUnsent,      // The command never reached Redis, so it had no effect.
  kUnanswered,  // The command was sent, and may or may not have run.
  kNotReady,    // Redis declined for now: loading, busy, or a slot in motion.
  kWrongNode,   // The key lives elsewhere, or this node is no longer a master.
  kNoGroup,     // The stream or its group is gone.
  kOutdated,    // A script did nothing, as its group has changed since the caller last looked.
  kDenied,      // Login, permission or TLS settings must change.
  kRejected,    // Any other refusal, such as a full Redis or a key of another type.
};

struct Error {
  ErrorKind kind;
  std::string message;
};

inline Error Invalid(std::string message) { return {ErrorKind::kInvalid, std::move(message)}; }

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}      // NOLINT(google-explicit-constructor)
  Result(Error error) : state_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  [[nodiscard]] bool ok() const { return state_.index() == 0; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

struct Ok {};
using Status = Result<Ok>;

// Runs once, on the loop, and never inside the call that it was passed to.
template <typename T>
using Callback = std::function<void(Result<T>)>;

template <typename T>
Status StatusOf(const Result<T>& result) {
  return result.ok() ? Status(Ok{}) : Status(result.error());
}

}  // namespace redisstream
