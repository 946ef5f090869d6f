#include "redisstream/store/admin_streams.h"

#include <set>

#include "redisstream/model/settings_checks.h"
#include "redisstream/redis/slot.h"
#include "redisstream/store/entries.h"

namespace redisstream {
namespace {

template <typename T, typename Parse>
void Ask(Backend& backend, Request request, Parse parse, Callback<T> done) {
  request.repeatable = true;
  backend.router.data().Send(std::move(request),
                             [parse, done = std::move(done)](Result<Reply> reply) {
                               reply.ok() ? done(parse(*reply)) : done(reply.error());
                             });
}

constexpr std::string_view kEntriesInPage = "20";

std::vector<Entry> EntriesOfPage(Reply& reply) {
  std::vector<Entry> entries;
  entries.reserve(reply.items.size());
  for (Reply& item : reply.items) entries.push_back(ToEntry(item));
  return entries;
}

std::string SampleKey(int number) {
  return std::string(kOwnPrefix) + "{" + std::to_string(number) + "}:sample";
}

// Each range is: first slot, last slot, and the master as host, port and ID.
std::vector<std::string> KeysInRanges(const Reply& ranges) {
  std::set<std::string> masters;
  std::vector<std::string> keys;
  for (const Reply& range : ranges.items) {
    if (!masters.insert(range.At(2).At(2).text).second) continue;
    for (int number = 0; number < 1'000'000; ++number) {
      const auto slot = static_cast<std::int64_t>(SlotOf(SampleKey(number)));
      if (slot < range.At(0).Number() || slot > range.At(1).Number()) continue;
      keys.push_back(SampleKey(number));
      break;
    }
  }
  return keys;
}

// On Redis 6.2, -@dangerous forbids CLUSTER SLOTS. So this tries many slots, and tells their nodes
// apart by the first key of a scan. It can miss a master that holds under 1% of the slots.
class ShardSampler : public std::enable_shared_from_this<ShardSampler> {
 public:
  ShardSampler(Backend& backend, Callback<std::vector<std::string>> done)
      : backend_(backend), done_(std::move(done)) {}

  // SCAN is never redirected, so EXISTS first teaches the router where the slot is.
  void Try(int number) {
    constexpr int kSamples = 512;
    if (number == kSamples) return done_(keys_);
    const std::string key = SampleKey(number);
    Send({key, {"EXISTS", key}}, [this, key, number](const Reply&) {
      Send({key, {"SCAN", "0"}}, [this, key, number](const Reply& page) {
        const Reply& first = page.At(1).At(0);
        const bool is_new =
            first.IsNil() ? page.At(0).text != "0" : seen_.insert(first.text).second;
        if (is_new) keys_.push_back(key);
        Try(number + 1);
      });
    });
  }

 private:
  void Send(Request request, std::function<void(const Reply&)> next) {
    backend_.router.data().Send(
        std::move(request),
        [self = shared_from_this(), next = std::move(next)](const Result<Reply>& reply) {
          reply.ok() ? next(*reply) : self->done_(reply.error());
        });
  }

  Backend& backend_;
  const Callback<std::vector<std::string>> done_;
  std::set<std::string> seen_;
  std::vector<std::string> keys_;
};

}  // namespace

void ReadPage(Backend& backend, const std::string& stream, EntryId after, EntryId last,
              Callback<std::vector<Entry>> done) {
  Ask(backend,
      {stream,
       {"XRANGE", stream, '(' + after.ToString(), last.ToString(), "COUNT", kEntriesInPage}},
      EntriesOfPage, std::move(done));
}

void AwaitPage(Backend& backend, const std::string& stream, EntryId after, Millis wait,
               Callback<std::vector<Entry>> done) {
  const auto parse = [](Reply& reply) {
    if (reply.At(0).At(1).IsNil()) return std::vector<Entry>{};
    return EntriesOfPage(reply.items[0].items[1]);
  };
  Request request(stream, {"XREAD", "COUNT", kEntriesInPage, "BLOCK", std::to_string(wait.count()),
                           "STREAMS", stream, after.ToString()});
  request.blocks = wait;
  Ask(backend, std::move(request), parse, std::move(done));
}

void ReadEntry(Backend& backend, const std::string& stream, EntryId id,
               Callback<std::optional<Entry>> done) {
  const auto parse = [](Reply& reply) {
    return reply.items.empty() ? std::nullopt : std::optional(ToEntry(reply.items.front()));
  };
  Ask(backend, {stream, {"XRANGE", stream, id.ToString(), id.ToString()}}, parse, std::move(done));
}

void DeleteEntry(Backend& backend, const std::string& stream, EntryId id, Callback<Ok> done) {
  const auto parse = [](const Reply&) { return Ok{}; };
  Ask(backend, {stream, {"XDEL", stream, id.ToString()}}, parse, std::move(done));
}

void KeysOfShards(Backend& backend, Callback<std::vector<std::string>> done) {
  Ask<std::vector<std::string>>(
      backend, {"", {"CLUSTER", "SLOTS"}}, KeysInRanges,
      [&backend, done = std::move(done)](Result<std::vector<std::string>> keys) {
        if (keys.ok() || keys.error().kind != ErrorKind::kDenied) return done(std::move(keys));
        std::make_shared<ShardSampler>(backend, done)->Try(0);
      });
}

void ScanStreams(Backend& backend, const std::string& shard_key, const std::string& cursor,
                 Callback<StreamsPage> done) {
  const auto parse = [](const Reply& reply) {
    StreamsPage page{{}, reply.At(0).text};
    for (const Reply& name : reply.At(1).items) {
      if (CheckTopicName(name.text).ok()) page.names.push_back(name.text);
    }
    return page;
  };
  Ask(backend, {shard_key, {"SCAN", cursor, "COUNT", "1000", "TYPE", "stream"}}, parse,
      std::move(done));
}

}  // namespace redisstream
