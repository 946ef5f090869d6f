#include "tests/sim/server.h"

#include <algorithm>

#include "redisstream/model/text.h"

namespace redisstream::sim {
namespace {

constexpr std::string_view kNothingRead = "*-1\r\n";

// The witness looks after each batch, so a batch must add fewer entries than a stream keeps.
constexpr std::size_t kLongestBatch = 64;

}  // namespace

void Server::Receive(const SessionPtr& session, std::string_view bytes) {
  if (!session->open) return;
  session->unparsed += bytes;
  std::string_view rest = session->unparsed;
  for (Words words; const auto length = ValueLength(rest, &words); words.clear()) {
    Command command = Command::From(words, rest.substr(0, *length));
    rest.remove_prefix(*length);
    if (command.name == "XACK" && record_.Sabotaged(Sabotage::kSwallowAcks)) {
      command.wire = Encode({"XACK", words.at(1), words.at(2), "0-1"});
    }
    if (command.name == "XREAD" && record_.Sabotaged(Sabotage::kDeafWatch)) {
      command.wire = Encode({"XREAD", "STREAMS", "no such stream", "0"});
    }
    if (command.name == "XADD" && record_.Sabotaged(Sabotage::kRepeatWrites)) {
      redis_.Exchange(command.wire, 1);
    }
    session->queue.push_back(std::move(command));
  }
  session->unparsed = std::string(rest);
  Serve(session);
}

void Server::Close(const SessionPtr& session) {
  session->open = false;
  session->blocked.reset();
  blocked_.remove(session);
}

void Server::Crash(bool lose_data) {
  redis_.Kill();
  if (!lose_data) return;
  redis_.EraseData();
  witness_.OnDataLost();
}

void Server::Serve(const SessionPtr& session) {
  while (session->open && !session->blocked) {
    std::vector<Command> batch = TakeBatch(*session);
    if (batch.empty()) return;
    RunBatch(session, std::move(batch));
  }
}

// A batch ends with a read that may block, or with a write that may end another's blocked read. It
// never ends inside a transaction, which would take in the next client's commands.
std::vector<Command> Server::TakeBatch(Session& session) const {
  std::size_t size = 0;
  bool in_transaction = false;
  bool wakes = false;
  for (std::size_t i = 0; i < session.queue.size(); ++i) {
    Command& command = session.queue[i];
    if (command.name == "MULTI") in_transaction = true;
    if (command.name == "EXEC" || command.name == "DISCARD") in_transaction = false;
    wakes = wakes || !BlockedOn(command.changes).empty();
    if (in_transaction) {
      command.block.reset();
      continue;
    }
    // An XREAD may need to know the tail that the commands before it leave.
    if (command.name == "XREAD" && size > 0) break;
    size = i + 1;
    if (command.block || wakes || size >= kLongestBatch) break;
  }
  const auto end = session.queue.begin() + static_cast<std::ptrdiff_t>(size);
  std::vector<Command> batch(std::make_move_iterator(session.queue.begin()),
                             std::make_move_iterator(end));
  session.queue.erase(session.queue.begin(), end);
  return batch;
}

// One round trip carries the batch, the blocked reads that it may have ended, and the witness's
// questions.
void Server::RunBatch(const SessionPtr& session, std::vector<Command> batch) {
  std::string wire;
  std::vector<std::string> changed;
  for (Command& command : batch) {
    if (command.name == "XREAD" && command.block) PinTails(command);
    wire += command.wire;
    changed.insert(changed.end(), command.changes.begin(), command.changes.end());
  }
  const std::vector<SessionPtr> readers = BlockedOn(changed);
  for (const SessionPtr& reader : readers) wire += reader->blocked->wire;
  const std::size_t answers = batch.size() + readers.size();
  const std::size_t questions = witness_.Ask(changed, wire);

  std::vector<std::string> replies = redis_.Exchange(wire, answers + questions);
  witness_.Learn(std::span(replies).subspan(answers));
  Meddle(changed);
  auto reply = replies.begin();
  for (Command& command : batch) {
    if (command.block && *reply == kNothingRead) {
      Block(session, std::move(command));
    } else {
      Answer(*session, command, std::move(*reply));
    }
    ++reply;
  }
  for (const SessionPtr& reader : readers) {
    if (*reply != kNothingRead) Unblock(reader, std::move(*reply));
    ++reply;
  }
}

// What saboteurs do to the keys that a batch has named.
void Server::Meddle(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (record_.Sabotaged(Sabotage::kNoReceipts) && Contains(key, ":receipt:"))
      redis_.Call({"DEL", key});
    if (record_.Sabotaged(Sabotage::kLitter) && Contains(key, ":retries:"))
      redis_.Call({"ZADD", key, "9000000000000", "0-1"});
  }
}

// `$` means the tail when the read began, however often it is tried.
void Server::PinTails(Command& read) {
  Words words;
  ValueLength(read.wire, &words);
  const std::size_t streams = read.awaits.size();
  std::vector<std::string> tails(streams);
  for (std::size_t i = 0; i < streams; ++i) {
    std::string_view& id = words[words.size() - streams + i];
    if (id != "$") continue;
    const Reply newest = redis_.Call({"XREVRANGE", read.awaits[i], "+", "-", "COUNT", "1"});
    tails[i] = newest.At(0).At(0).Id().ToString();
    id = tails[i];
  }
  read.wire = Encode(words);
}

void Server::Answer(Session& session, const Command& command, std::string reply) {
  record_.trace.NoteCommand(session.client.name, command.wire, reply);
  Task heard = witness_.OnReply(session.client, command, reply);
  session.send(std::move(reply), std::move(heard));
}

void Server::Block(const SessionPtr& session, Command read) {
  const Millis limit = read.block.value_or(kOff);
  session->blocked = std::make_unique<Command>(std::move(read));
  blocked_.push_back(session);
  const std::uint64_t number = ++session->blocks;
  if (limit == kOff) return;
  After(limit, nullptr, [this, session, number] {
    if (session->blocked && session->blocks == number) Unblock(session, std::string(kNothingRead));
  });
}

void Server::Unblock(const SessionPtr& session, std::string reply) {
  Answer(*session, *std::exchange(session->blocked, nullptr), std::move(reply));
  blocked_.remove(session);
  if (!session->queue.empty()) After(0ms, nullptr, [this, session] { Serve(session); });
}

std::vector<Server::SessionPtr> Server::BlockedOn(const std::vector<std::string>& keys) const {
  std::vector<SessionPtr> readers;
  for (const SessionPtr& session : blocked_) {
    const std::vector<std::string>& awaits = session->blocked->awaits;
    if (std::ranges::find_first_of(awaits, keys) != awaits.end()) readers.push_back(session);
  }
  return readers;
}

}  // namespace redisstream::sim
