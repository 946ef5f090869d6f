#include "redisstream/model/annotations.h"

#include <gtest/gtest.h>

namespace redisstream {
namespace {

Message Annotate(Message message, Annotations annotations = {2, 7}, bool raw = false) {
  return Annotated({{5, 1}, std::move(message), ""}, annotations, raw);
}

Metadata AsMetadata() { return {{"attempt", "2"}, {"entryid", "5-1"}, {"missed", "7"}}; }

TEST(AnnotationsTest, ACloudEventKeepsItsBytesAndGetsAttributes) {
  const std::string kept =
      " {\n\"data\" : {\"missed\":1, \"a\":[\"}\\\\\", \"\\\",\\u00e9\xff\"]}, \"n\":1.50e3,"
      "\"specversion\":\"1.0\" ";
  const Message message = Annotate({kept + "}\n", {{"tenant", "a"}}});
  EXPECT_EQ(message.data, kept + ",\"attempt\":2,\"entryid\":\"5-1\",\"missed\":7}\n");
  EXPECT_EQ(message.metadata, (Metadata{{"tenant", "a"}}));
}

TEST(AnnotationsTest, WhatAnEarlierDeliveryLeftIsRemoved) {
  const Message message = Annotate(
      {R"({"missed":3,"specversion":"1.0", "attempt":{"a":1},"entryid":"1-0"})", {{"Missed", "3"}}},
      {1, 0});
  EXPECT_EQ(message.data, R"({"specversion":"1.0","attempt":1,"entryid":"5-1"})");
  EXPECT_EQ(message.metadata, Metadata());
}

TEST(AnnotationsTest, AnythingElseGetsMetadata) {
  for (const std::string data : {"", "text", "{}", R"({"missed":1})", R"([{"specversion":"1.0"}])",
                                 R"({"specversion":"1.0")", R"({"specversion":"1.0"}x)",
                                 R"({"a":{"specversion":"1.0"}})", R"({"specversion":"\)"}) {
    const Message message = Annotate({data, {{"MISSED", "1"}}});
    EXPECT_EQ(message.data, data);
    EXPECT_EQ(message.metadata, AsMetadata()) << data;
  }
}

TEST(AnnotationsTest, ARawSubscriptionGetsEvenACloudEventUnchanged) {
  const Message message = Annotate({R"({"specversion":"1.0"})", {}}, {2, 7}, true);
  EXPECT_EQ(message.data, R"({"specversion":"1.0"})");
  EXPECT_EQ(message.metadata, AsMetadata());
  EXPECT_TRUE(WantsRawPayload({{"rawPayload", "True"}}));
  EXPECT_FALSE(WantsRawPayload({{"rawPayload", "false"}}));
}

TEST(AnnotationsTest, ABinaryCloudEventGetsAttributesAmongItsMetadata) {
  const Message message = Annotate(
      {"bytes", {{"content-type", "application/octet-stream"}, {"ce_missed", "3"}}}, {1, 0});
  EXPECT_EQ(message.metadata.at("ce_entryid"), "5-1");
  EXPECT_FALSE(message.metadata.contains("ce_missed"));
}

TEST(AnnotationsTest, TheLargestAnnotationsFitTheirRoom) {
  for (const Message& message : {Message{R"({"specversion":"1.0"})", {}},
                                 Message{"", {{"content-type", "application/octet-stream"}}}}) {
    const Entry entry{{UINT64_MAX, UINT64_MAX}, message, ""};
    EXPECT_LE(Annotated(entry, {INT32_MAX, INT32_MAX}, false).DeliverySize(""),
              message.DeliverySize("") + kAnnotationBytes);
  }
}

}  // namespace
}  // namespace redisstream
