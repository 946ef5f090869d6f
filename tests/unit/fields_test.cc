#include "redisstream/store/fields.h"

#include <gmock/gmock.h>

#include "redisstream/store/upkeep_replies.h"

namespace redisstream {
namespace {

Reply TextReply(std::string text) { return {Reply::Type::kText, 0, std::move(text), {}}; }
Reply IntegerReply(std::int64_t value) { return {Reply::Type::kInteger, value, {}, {}}; }
Reply ArrayReply(std::vector<Reply> items) {
  return {Reply::Type::kArray, 0, {}, std::move(items)};
}

Reply RecordReply(const std::vector<std::pair<std::string, Reply>>& fields) {
  Reply record = ArrayReply({});
  for (const auto& [name, value] : fields) {
    record.items.insert(record.items.end(), {TextReply(name), value});
  }
  return record;
}

Reply SurveyReply() {
  const Reply skip = RecordReply(
      {{"count", IntegerReply(7)}, {"undo_id", TextReply("3-1")}, {"at", IntegerReply(90)}});
  const Reply group = RecordReply({{"name", TextReply("billing")},
                                   {"exists", IntegerReply(1)},
                                   {"policy", TextReply("live")},
                                   {"ends", IntegerReply(110)},
                                   {"threshold", IntegerReply(0)},
                                   {"members", IntegerReply(1)},
                                   {"foreign", {}},
                                   {"cursor", TextReply("5-0")},
                                   {"lag", IntegerReply(2)},
                                   {"pending", IntegerReply(3)},
                                   {"oldest_age", IntegerReply(95)},
                                   {"lost", IntegerReply(0)},
                                   {"lost_at", IntegerReply(0)},
                                   {"last_skip", skip}});
  return RecordReply({{"now", IntegerReply(100)},
                      {"trim", {}},
                      {"length", {}},
                      {"scheduled", IntegerReply(1)},
                      {"next_due", TextReply("250")},
                      {"dead_at", IntegerReply(0)},
                      {"janitor", {}},
                      {"blocker", {}},
                      {"trim_due", {}},
                      {"contents", TextReply("")},
                      {"groups", ArrayReply({group})}});
}

Result<TopicFigures> DecodeSurvey(Reply reply) {
  return Decode<TopicFigures>([](Reply& survey) { return ToTopicFigures(Fields(survey)); }, reply);
}

Reply& FirstGroupIn(Reply& survey) { return Fields(survey).List("groups").front(); }

TEST(Fields, NoneIsAValueAndNumbersMayComeAsText) {
  const auto figures = DecodeSurvey(SurveyReply());
  ASSERT_TRUE(figures.ok());
  EXPECT_EQ(figures->length, std::nullopt);
  EXPECT_EQ(figures->next_due, 250);
  EXPECT_EQ(figures->janitor, "");
  const GroupFigures& group = figures->groups.at(0);
  EXPECT_FALSE(group.has_foreign_consumer);
  EXPECT_EQ(group.last_skip.value_or(GroupFigures::Skip{}).undo_id, (EntryId{3, 1}));
}

TEST(Fields, EachMissingFieldIsAnErrorThatNamesIt) {
  for (const bool in_group : {false, true}) {
    for (std::size_t i = 0;; i += 2) {
      Reply survey = SurveyReply();
      std::vector<Reply>& items = (in_group ? FirstGroupIn(survey) : survey).items;
      if (i == items.size()) break;
      const std::string name = std::exchange(items[i].text, "misspelt");
      const auto figures = DecodeSurvey(survey);
      ASSERT_FALSE(figures.ok()) << name;
      EXPECT_EQ(figures.error().kind, ErrorKind::kUnanswered);
      EXPECT_THAT(figures.error().message, testing::EndsWith("lacks the field " + name));
    }
  }
}

TEST(Fields, AValueOfAnotherKindIsAnError) {
  for (const char* name : {"lag", "cursor", "last_skip"}) {
    Reply survey = SurveyReply();
    Fields(FirstGroupIn(survey)).Value(name) = TextReply("many");
    EXPECT_FALSE(DecodeSurvey(survey).ok()) << name;
  }
  Reply survey = SurveyReply();
  Fields(survey).Value("now") = {};
  EXPECT_FALSE(DecodeSurvey(survey).ok());
  EXPECT_FALSE(DecodeSurvey(TextReply("OK")).ok());
}

}  // namespace
}  // namespace redisstream
