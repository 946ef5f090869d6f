#include "redisstream/store/watching.h"

#include "redisstream/store/script_call.h"

namespace redisstream {

Request AskForNews(const Positions& streams, Millis block) {
  const std::string millis = std::to_string(block.count());
  std::vector<std::string_view> words{"XREAD", "COUNT", "1"};
  if (block != kOff) words.insert(words.end(), {"BLOCK", millis});
  words.emplace_back("STREAMS");
  words.reserve(words.size() + 2 * streams.size());
  std::vector<std::string> ids;
  ids.reserve(streams.size());
  for (const auto& [key, id] : streams) {
    words.push_back(key);
    ids.push_back(id.ToString());
  }
  words.insert(words.end(), ids.begin(), ids.end());
  Request request(std::string(streams.begin()->first), words);
  request.blocks = block;
  return request;
}

Positions NewsIn(const Reply& reply) {
  Positions news;
  for (const Reply& stream : reply.items) {
    if (!stream.At(1).items.empty()) news[stream.At(0).text] = stream.At(1).At(0).At(0).Id();
  }
  return news;
}

void Ring(Backend& backend, const std::string& bell, EntryId id, Callback<Ok> done) {
  ScriptCall("ring", {bell}).With("id", id).Run(backend.router.control(), std::move(done));
}

}  // namespace redisstream
