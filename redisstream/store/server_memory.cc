#include "redisstream/store/server_memory.h"

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

// INFO answers with lines of the form name:value.
std::string InfoValue(const std::string& info, const std::string& name) {
  for (const std::string& line : Split(info, "\n")) {
    if (line.starts_with(name + ':')) return line.substr(name.size() + 1);
  }
  return {};
}

}  // namespace

void ReadServerMemory(Backend& backend, const std::string& key, Callback<ServerMemory> done) {
  // A full Redis refuses this XADD. Any other finds no stream, and does nothing.
  backend.router.data().Send(
      {key, {"XADD", key, "NOMKSTREAM", "*", "probe", "1"}},
      [&backend, key, done = std::move(done)](const Result<Reply>& written) {
        const bool full = !written.ok() && Contains(written.error().message, "OOM ");
        if (!written.ok() && !full) return done(written.error());
        backend.router.data().Send(
            {key, {"INFO", "memory"}}, [full, done](const Result<Reply>& reply) {
              const std::string info = reply.ok() ? reply->text : "";
              done(ServerMemory{full, InfoValue(info, "maxmemory_policy"),
                                ParseInteger(InfoValue(info, "used_memory")).value_or(0),
                                ParseInteger(InfoValue(info, "maxmemory")).value_or(0)});
            });
      });
}

}  // namespace redisstream
