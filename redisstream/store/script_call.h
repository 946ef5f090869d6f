#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "redisstream/redis/lane.h"
#include "redisstream/store/fields.h"

namespace redisstream {

// A call of one of the scripts in lua/, with its arguments laid out as prelude.lua reads them.
class ScriptCall {
 public:
  ScriptCall(std::string_view name, std::vector<std::string> keys);

  ScriptCall& With(std::string_view name, std::string value);
  ScriptCall& With(std::string_view name, Millis span) { return With(name, span.count()); }
  ScriptCall& With(std::string_view name, EntryId id) { return With(name, id.ToString()); }
  ScriptCall& With(std::string_view name, std::integral auto number) {
    return With(name, std::to_string(number));
  }
  ScriptCall& Item(std::string value);

  // Adds a key, and returns its place in KEYS.
  std::size_t AddKey(std::string key);

  ScriptCall& Unless(Cancellation cancellation);
  ScriptCall& InAnyOrder();  // It then neither waits for other scripts nor holds them up.
  ScriptCall& Resent(std::shared_ptr<Resending> resending);  // Only if running twice is harmless.

  // This spends the call.
  Request ToRequest();

  // Gives `done` what `parse` makes of the reply. By default an unanswered call is not sent again.
  template <typename T, typename Parse>
  void Run(Lane& lane, Parse parse, Callback<T> done) {
    lane.Send(ToRequest(), [parse, done = std::move(done)](Result<Reply> reply) {
      done(reply.ok() ? Decode<T>(parse, *reply) : reply.error());
    });
  }
  void Run(Lane& lane, Callback<Ok> done) {
    Run(
        lane, [](const Reply&) { return Ok{}; }, std::move(done));
  }

 private:
  const Script& script_;
  std::vector<std::string> keys_;
  std::vector<std::string> words_;
  std::vector<std::string> items_;
  bool any_order_ = false;
  Cancellation cancellation_;
  std::shared_ptr<Resending> resending_;
};

}  // namespace redisstream
