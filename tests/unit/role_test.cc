#include "redisstream/group/role.h"

#include <gtest/gtest.h>

namespace redisstream {
namespace {

TEST(Role, ASharedMemberAlwaysConsumesAndAnnouncesNothing) {
  Role role(false);
  EXPECT_FALSE(role.OnSynced(true, false));
  EXPECT_FALSE(role.Yield());
  EXPECT_TRUE(role.consumes());
}

TEST(Role, TheFirstRoleAndEachChangeAreAnnounced) {
  Role role(true);
  EXPECT_FALSE(role.consumes());
  EXPECT_TRUE(role.OnSynced(true, false));
  EXPECT_FALSE(role.OnSynced(true, false));
  EXPECT_TRUE(role.OnSynced(false, false));
  EXPECT_TRUE(role.consumes());
}

TEST(Role, AYieldingMemberWaitsForTheSyncThatOfferedTheRole) {
  Role role(true);
  role.OnSynced(false, false);
  EXPECT_TRUE(role.Yield());
  EXPECT_FALSE(role.OnSynced(false, false));
  EXPECT_FALSE(role.consumes());
  EXPECT_FALSE(role.OnSynced(false, true));
  EXPECT_TRUE(role.consumes());
}

}  // namespace
}  // namespace redisstream
