// Blocking reads and transactions must behave here as they do on a Redis that really blocks.
#include "tests/sim/server.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace redisstream::sim {
namespace {

class ServerTest : public testing::Test {
 protected:
  struct Peer {
    Server::SessionPtr session;
    std::vector<Reply> replies;
  };

  ServerTest() {
    redis_.Launch();
    for (Peer* peer : {&reader_, &writer_}) {
      const auto send = [peer](const std::string& reply, const Task& /*heard*/) {
        peer->replies.push_back(Decode(reply));
      };
      peer->session = std::make_shared<Session>(Session{process_, send});
    }
    redis_.Call({"XGROUP", "CREATE", "s", "g", "0", "MKSTREAM"});
  }

  ~ServerTest() override {
    RunFor(1min);  // No timeout may outlive the server.
    redis_.Kill();
    std::filesystem::remove_all(folder_);
  }

  void Send(const Peer& peer, const std::vector<Words>& commands) {
    std::string wire;
    for (const Words& command : commands) wire += Encode(command);
    server_.Receive(peer.session, wire);
    RunFor(0ms);
  }

  static std::string FirstId(const Reply& read) { return read.At(0).At(1).At(0).At(0).text; }

  static std::filesystem::path MakeFolder() {
    auto folder = std::filesystem::temp_directory_path() / Cat("simulator-test-", getpid());
    std::filesystem::create_directory(folder);
    return folder;
  }

  const std::filesystem::path folder_ = MakeFolder();
  Record record_{{}, {}};
  RedisProcess redis_{folder_, true};
  Server server_{record_, redis_};
  Process process_;
  Peer reader_;
  Peer writer_;
};

TEST_F(ServerTest, CommandsBehindABlockedReadWaitForItsTimeout) {
  Send(reader_,
       {{"PING"},
        {"XREADGROUP", "BLOCK", "2000", "GROUP", "g", "BLOCK", "NOACK", "STREAMS", "s", ">"},
        {"PING"}});
  RunFor(1999ms);
  EXPECT_EQ(reader_.replies.size(), 1);
  RunFor(1ms);
  ASSERT_EQ(reader_.replies.size(), 3);
  EXPECT_TRUE(reader_.replies[1].IsNil());
  EXPECT_EQ(reader_.replies[2].text, "PONG");
}

TEST_F(ServerTest, ABlockedReadSeesAnEntryThatTheNextCommandTrims) {
  Send(reader_, {{"XREADGROUP", "GROUP", "g", "c", "BLOCK", "0", "STREAMS", "s", ">"}});
  RunFor(1h);
  Send(writer_, {{"XADD", "s", "1-1", "a", "b"}, {"XTRIM", "s", "MAXLEN", "0"}});
  ASSERT_EQ(reader_.replies.size(), 1);
  EXPECT_EQ(FirstId(reader_.replies[0]), "1-1");
}

TEST_F(ServerTest, DollarIsTheTailWhenTheReadBegan) {
  Send(reader_, {{"XADD", "s", "1-1", "a", "b"},
                 {"XREAD", "COUNT", "1", "BLOCK", "5000", "STREAMS", "other", "s", "$", "$"}});
  EXPECT_EQ(reader_.replies.size(), 1);
  Send(writer_, {{"EVAL", "return redis.call('XADD', KEYS[1], '2-2', 'a', 'b')", "1", "s"}});
  ASSERT_EQ(reader_.replies.size(), 2);
  EXPECT_EQ(FirstId(reader_.replies[1]), "2-2");
}

TEST_F(ServerTest, AClosedSessionTakesNothing) {
  Send(reader_, {{"XREADGROUP", "GROUP", "g", "c", "BLOCK", "5000", "STREAMS", "s", ">"}});
  server_.Close(reader_.session);
  Send(writer_, {{"XADD", "s", "1-1", "a", "b"}});
  EXPECT_EQ(redis_.Call({"XPENDING", "s", "g"}).At(0).Number(), 0);
}

TEST_F(ServerTest, AnUnfinishedTransactionHoldsUpNobodyElse) {
  Send(writer_, {{"MULTI"}, {"XADD", "s", "1-1", "a", "b"}});
  Send(reader_, {{"PING"}});
  Send(writer_, {{"EXEC"}});
  EXPECT_EQ(reader_.replies.at(0).text, "PONG");
  EXPECT_EQ(writer_.replies.at(2).At(0).text, "1-1");
}

TEST_F(ServerTest, ARestartKeepsTheDataAndLosesTheScripts) {
  redis_.Call({"XADD", "s", "1-1", "a", "b"});
  redis_.Call({"EVAL", "return 1", "0"});
  const Words cached{"EVALSHA", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "0"};
  EXPECT_EQ(redis_.Call(cached).Number(), 1);
  server_.Crash(false);
  server_.Restart();
  EXPECT_EQ(redis_.Call({"XLEN", "s"}).Number(), 1);
  EXPECT_TRUE(redis_.Call(cached).text.starts_with("NOSCRIPT"));
  server_.Crash(true);
  server_.Restart();
  EXPECT_EQ(redis_.Call({"XLEN", "s"}).Number(), 0);
}

}  // namespace
}  // namespace redisstream::sim
