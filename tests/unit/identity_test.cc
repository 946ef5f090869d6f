#include "redisstream/publish/identity.h"

#include <gmock/gmock.h>

#include <set>

namespace redisstream {
namespace {

class IdentityTest : public testing::Test {
 protected:
  static Message EventOf(const std::string& source, const std::string& id,
                         const std::string& data = "1") {
    return {R"({"data":)" + data + R"(,"id":")" + id + R"(","source":")" + source +
                R"(","specversion":"1.0"})",
            {}};
  }
  static Message Keyed(const std::string& key, const std::string& data = "") {
    return {data, {{"idempotencyKey", key}}};
  }
  static std::string Of(const Message& message) {
    return Identify("orders", {message}, {})->front().digest;
  }

  static std::set<std::string> AllOf(const std::vector<Message>& messages,
                                     const Metadata& request) {
    const auto identities = Identify("orders", messages, request);
    std::set<std::string> digests;
    for (const Identity& identity : *identities) digests.insert(identity.digest);
    return digests;
  }
};

// The value is from `printf 7:order-1 | sha256sum`. Other versions must find the same key.
TEST_F(IdentityTest, TheDigestIsPartOfTheStoredFormat) {
  EXPECT_EQ(Of(Keyed("order-1")), "RvMGqbWak8DG8c53HBb0KA");
}

TEST_F(IdentityTest, AnEventIsKnownByItsSourceAndId) {
  EXPECT_EQ(Of(EventOf("shop", "1", "true")), Of(EventOf("shop", "\\u0031", "[2]")));
  EXPECT_NE(Of(EventOf("shop", "1")), Of(EventOf("shop", "2")));
  EXPECT_NE(Of(EventOf("shop", "1")), Of(EventOf("depot", "1")));
  EXPECT_NE(Of(EventOf("shop", "11")), Of(EventOf("shop1", "1")));
}

TEST_F(IdentityTest, AnEventInsideTheDataDoesNotCount) {
  EXPECT_EQ(Of(EventOf("shop", "1", EventOf("inner", "9").data)), Of(EventOf("shop", "1")));
  EXPECT_EQ(Of({R"({"id":["1"],"source":"shop","specversion":"1.0"})", {}}), "");
}

TEST_F(IdentityTest, AKeyComesBeforeTheEvent) {
  EXPECT_EQ(Of(Keyed("k", EventOf("shop", "1").data)), Of(Keyed("k", "raw")));
}

TEST_F(IdentityTest, AnythingElseHasNone) {
  for (const char* data : {"", "text", R"({"id":"1","source":"shop"})", "[1]", R"({"id":"1")"})
    EXPECT_EQ(Of({data, {}}), "") << data;
  EXPECT_EQ(Of({std::string(100'000, '['), {}}), "");
  EXPECT_EQ(Of(EventOf("shop", "")), "");
  EXPECT_EQ(Of({EventOf("shop", "1").data, {{"rawPayload", "true"}}}), "");
  EXPECT_THAT(AllOf({EventOf("shop", "1")}, {{"rawPayload", "true"}}), testing::ElementsAre(""));
}

TEST_F(IdentityTest, EntriesThatInheritOneAreToldApart) {
  const Metadata keyed{{"idempotencyKey", "k"}};
  const std::vector<Message> three{{"tick", {}}, {"tick", {}}, Keyed("k", "tick")};
  EXPECT_EQ(AllOf(three, keyed).size(), 3);
  for (const std::string& digest : AllOf({three[1], three[2]}, keyed))
    EXPECT_FALSE(AllOf(three, keyed).contains(digest));
  EXPECT_EQ(AllOf({EventOf("shop", "1"), EventOf("shop", "1")}, {{"cloudevent.id", "1"}}).size(),
            2);
}

TEST_F(IdentityTest, EntriesThatShareTheirOwnAreRepeatsOrAnError) {
  const auto same = Identify("orders", {Keyed("k", "a"), Keyed("j", "a"), Keyed("k", "a")}, {});
  EXPECT_FALSE((*same)[0].repeated || (*same)[1].repeated);
  EXPECT_TRUE((*same)[2].repeated);
  const auto differing =
      Identify("orders", {EventOf("shop", "1", "1"), EventOf("shop", "1", "2")}, {});
  ASSERT_FALSE(differing.ok());
  EXPECT_THAT(differing.error().message, testing::HasSubstr("entries 1 and 2"));
}

}  // namespace
}  // namespace redisstream
