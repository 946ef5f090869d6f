#include "redisstream/store/group_listing.h"

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

ListedGroup ToListedGroup(const Reply& group) {
  const auto number = [&](std::string_view name) {
    const std::optional<std::int64_t> value = group.Field(name).NumberIfAny();
    return value ? std::to_string(*value) : std::string();
  };
  return {group.Field("name").text,
          group.Field("last-delivered-id").text,
          number("consumers"),
          number("pending"),
          number("lag"),
          number("entries-read")};
}

}  // namespace

void ListGroups(Backend& backend, const std::string& stream,
                Callback<std::vector<ListedGroup>> done) {
  auto decode = [done = std::move(done)](const Result<Reply>& reply) {
    std::vector<ListedGroup> groups;
    if (reply.ok()) {
      for (const Reply& group : reply->items) groups.push_back(ToListedGroup(group));
    } else if (!Contains(reply.error().message, "no such key")) {
      return done(reply.error());
    }
    done(std::move(groups));
  };
  backend.router.control().Send({stream, {"XINFO", "GROUPS", stream}}, std::move(decode));
}

}  // namespace redisstream
