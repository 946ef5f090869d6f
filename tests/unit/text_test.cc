#include "redisstream/model/text.h"

#include <gmock/gmock.h>

#include "redisstream/io/base64.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

TEST(Text, SplitTrimsAndLeavesOutEmptyPieces) {
  EXPECT_THAT(Split(" a ||||b|c|| ", "||"), testing::ElementsAre("a", "b|c"));
  EXPECT_THAT(Split({}, ","), testing::IsEmpty());
  EXPECT_EQ(Join({"", "a", "b"}, ", "), ", a, b");
}

TEST(Text, EscapesAreUpperCaseHex) {
  EXPECT_EQ(PercentEncode("{a}:%\xFF", "{}:\xFF"), "%7Ba%7D%3A%25%FF");
  EXPECT_EQ(Printable("\n\xFFé"), "\\x0A\\xFFé");
}

TEST(Text, Base64TakesEitherAlphabet) {
  EXPECT_EQ(ToBase64Url("\xFB\xFF"), "-_8");
  for (const char* text : {"-_8", "+/8=", "+/\r\n8=\n"}) EXPECT_EQ(FromBase64(text), "\xFB\xFF");
  EXPECT_EQ(FromBase64("not*base64"), "");
}

TEST(Text, BooleansHaveSixSpellings) {
  for (const char* word : {"TRUE", "Yes", "On", "t", "y", "1"}) EXPECT_EQ(ParseBool(word), true);
  for (const char* word : {"FALSE", "No", "Off", "f", "n", "0"}) EXPECT_EQ(ParseBool(word), false);
  for (const char* word : {"", " true", "2"}) EXPECT_EQ(ParseBool(word), std::nullopt);
}

TEST(Text, TimesAreStrictlyRfc3339) {
  EXPECT_EQ(ParseTime("1970-01-01t00:00:60.5z"), 60'500);
  EXPECT_EQ(ParseTime("1969-12-31T23:59:59.9999-00:00"), -1);
  EXPECT_EQ(FormatTime(1'005), "1970-01-01T00:00:01.005Z");
  for (const std::string zone : {"", "+01", "+0100", "+24:00", "+01:60", ".Z", " Z", "Z ", "ZZ"}) {
    EXPECT_EQ(ParseTime("2030-01-01T00:00:00" + zone), std::nullopt) << zone;
  }
  for (const char* text : {"infinite-future", "2030-02-30T00:00:00Z", "2030-01-01T24:00:00Z"}) {
    EXPECT_EQ(ParseTime(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace redisstream
