// Writes that can be sent again after a lost reply, since Redis remembers that they have run.
#pragma once

#include <string>
#include <vector>

#include "redisstream/store/backend.h"
#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

// One call of a script that includes lua/streams/once.lua. It leaves two kinds of key:
// - a `seen` key for each message with an identity, which lasts for duplicateWindow;
// - a receipt for the call, which is deleted again unless a reply was lost.
class OnceCall : public ScriptCall {
 public:
  // `keys` are the script's own, starting with the stream.
  OnceCall(Backend& backend, std::string_view script, const std::vector<std::string>& keys,
           Millis duplicate_window);

  // Returns what the script must give `is_new` and `remember` for a message with this identity.
  std::string Seen(const std::string& identity);

  // Asks for a receipt, which the call gets anyway if `seen` keys would not be enough. Calls that
  // give the same name share theirs, unless it is empty.
  void WantReceipt(const std::string& name = "");

  // Gives `done` what `parse` makes of the reply. This spends the call.
  template <typename T, typename Parse>
  void RunOnce(Parse parse, Callback<T> done, TimePoint deadline = {}) {
    Send(deadline, [parse, done = std::move(done)](Result<Reply> reply) {
      done(reply.ok() ? Decode<T>(parse, *reply) : reply.error());
    });
  }

 private:
  void Send(TimePoint deadline, Callback<Reply> done);

  Lane& lane_;
  const TopicKeys topic_;
  const Millis window_;
  std::string receipt_;  // Its key, if it has one.
};

}  // namespace redisstream
