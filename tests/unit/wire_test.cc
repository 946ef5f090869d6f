// Bytes that others read or write: RESP, key names, stored metadata and daprd's size limit.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "dapr/proto/components/v1/pubsub.pb.h"
#include "redisstream/model/message.h"
#include "redisstream/model/text.h"
#include "redisstream/redis/codec.h"
#include "redisstream/redis/slot.h"
#include "redisstream/store/keys.h"

namespace redisstream {
namespace {

TEST(Codec, AReplyMayBeCutAtAnyByte) {
  const std::string wire = std::string("*3\r\n$3\r\na") + '\0' + "b\r\n:-7\r\n*1\r\n$-1\r\n";
  for (std::size_t cut = 0; cut < wire.size(); ++cut) {
    ReplyParser parser;
    parser.Feed(wire.substr(0, cut));
    ASSERT_FALSE(parser.Next()->has_value());
    parser.Feed(wire.substr(cut));
    const Reply reply = parser.Next()->value();
    EXPECT_EQ(reply.At(0).text, std::string("a\0b", 3));
    EXPECT_EQ(reply.At(1).Number(), -7);
    EXPECT_TRUE(reply.At(2).At(0).IsNil());
  }
}

TEST(Codec, OtherProtocolsAreAnError) {
  ReplyParser parser;
  parser.Feed("HTTP/1.1 400 Bad Request\r\n");
  EXPECT_FALSE(parser.Next().ok());
}

TEST(Keys, EveryKeySharesItsTopicsSlotAndNoOtherTopicsName) {
  EXPECT_EQ(SlotOf("123456789"), 0x31C3U);
  std::set<std::string> seen;
  for (const char* topic :
       {"orders", "{orders}", "a{b}c", "a{b", "a}b", "a{}b", "{}{b}", "a", "a:b", "a%3Ab"}) {
    for (const char* group : {"g", "b:g", "{g}"}) {
      for (const std::string& key : TopicKeys(topic).ForGroup(group))
        EXPECT_EQ(SlotOf(key), SlotOf(topic)) << key;
      EXPECT_TRUE(seen.insert(TopicKeys(topic).Members(group)).second) << topic << ' ' << group;
    }
  }
}

// What a release has stored must open in every later one.
TEST(Keys, FormatOneKeepsItsNames) {
  EXPECT_THAT(
      TopicKeys("a:b").ForGroup("g"),
      testing::ElementsAre("a:b", "dapr-rs:{a:b}:state:a%3Ab", "dapr-rs:{a:b}:members:a%3Ab:g",
                           "dapr-rs:{a:b}:retries:a%3Ab:g", "dapr-rs:{a:b}:wake:a%3Ab:g",
                           "dapr-rs:{a:b}:notes:a%3Ab:g", "dapr-rs:{a:b}:lines:a%3Ab:g"));
  EXPECT_EQ(RegistryKeys("default").at(1), "dapr-rs:{registry:default}:topics");
}

TEST(Message, MetadataIsWrittenAsGoWritesIt) {
  const Metadata metadata{{"b", "<é>"}, {"a", "\n"}};
  EXPECT_EQ(EncodeMetadata(metadata), R"({"a":"\n","b":"\u003cé\u003e"})");
  EXPECT_EQ(DecodeMetadata(EncodeMetadata(metadata)), metadata);
}

TEST(Message, BadMetadataIsCleanedOrRefused) {
  EXPECT_EQ(DecodeMetadata("{\"a\":\"\xFF\"}"), (Metadata{{"a", "\xEF\xBF\xBD"}}));
  EXPECT_EQ(DecodeMetadata("not json"), std::nullopt);
  EXPECT_EQ(DecodeMetadata("{\"a\":" + std::string(1'000'000, '[')), std::nullopt);
}

TEST(Message, DeliverySizeIsWhatProtobufSerializes) {
  std::mt19937 random(1);
  const auto text = [&] { return std::string(random() % (1U << (random() % 18)), 'x'); };
  for (int round = 0; round < 300; ++round) {
    const Message message{
        text(), {{text(), text()}, {random() % 2 == 0 ? "content-type" : "other", text()}}};
    const std::string topic = text();
    dapr::proto::components::v1::PullMessagesResponse response;
    response.set_data(message.data);
    response.set_topic_name(topic);
    response.set_content_type(std::string(message.ContentType()));
    response.set_id(std::string(kDeliveryIdLength, '0'));
    response.mutable_metadata()->insert(message.metadata.begin(), message.metadata.end());
    ASSERT_EQ(message.DeliverySize(topic), response.ByteSizeLong());
  }
}

TEST(Text, SurrogatesAndOverlongFormsAreNotUtf8) {
  for (const char* bad : {"\xED\xA0\x80", "\xC0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_THAT(CleanUtf8(bad), testing::StartsWith("\xEF\xBF\xBD"));
  }
  EXPECT_EQ(CleanUtf8("é€😀"), "é€😀");
}

}  // namespace
}  // namespace redisstream
