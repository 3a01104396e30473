// A stretch of a trace, in the form in which it can be run again. Nodes are moments. A node comes
// when the work since the node before it is done, and all its links have arrived.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/explain/graph/graph.h"

namespace weft::explain::replay {

using NodeId = Id<struct Node>;
using ContextId = Id<struct Context>;
using ServerId = Id<struct Server>;
using RunnerId = Id<struct Runner>;

/// When the program began the unit, which for a step may be before its device was free.
inline Timestamp begin_of(const Unit& unit) { return unit.begin() - unit.head_start; }

/// Some units in a row, and the time that they span.
struct Window {
  static Window of(const Units& units, size_t first, size_t next);

  UnitId first;
  UnitId next;
  Timestamp from;
  Timestamp to;
};

/// Where work was done: a thread, or a slice or task within its parent, which comes first.
struct Context {
  ContextId parent;
  StringId name;
  ThreadId thread;
  /// Of a thread: set if it is replayed, so that others need not wait for it as they did.
  RunnerId runner;
};

/// Time between two nodes, all of one kind.
struct Piece {
  enum class Kind : uint8_t { kOnCpu, kOffCpu, kRunnable };

  Duration dur = 0;
  ContextId context;
  /// The thread that had the CPU for which this one waited.
  ContextId holder;
  /// Where the thread was, by the nearest sample.
  CallsiteId stack;
  Kind kind{};
  /// It is the cost of waking up, and so no part of the context's work.
  bool is_waking = false;
};

struct Node {
  Timestamp ts;  // as recorded
  Timestamp not_before = kMinTimestamp;
  /// Time since `previous` that nothing explains, and no change touches.
  Duration fixed = 0;
  NodeId previous;
  NodeId next;
  /// The work since `previous`, and who does it.
  uint32_t first_piece = 0;
  uint32_t pieces = 0;
  RunnerId runner;
  ServerId server;
  /// It needs a member of that server, until a node that `releases` it.
  ServerId claims;
  uint32_t place_in_line = 0;
  ServerId releases;
  uint32_t links_in = 0;
  /// In the recording, a link or the clock set its time.
  bool did_wait = false;
  /// It ends the work of a thread that never sleeps, which goes on for as long as the replay.
  bool is_endless = false;
};

/// What a link assumes that the recording does not show.
enum class Guess : uint8_t {
  kNone,
  kQueueDepth,  // a queue that never filled is as deep as one that did
  kJoin         // a branch that always ended in time is waited for
};

struct Link {
  NodeId from;
  NodeId to;
  Duration lag = 0;
  Guess guess{};
};

/// Something that serves frames one at a time, or one for each member.
struct Server {
  enum class Kind : uint8_t { kStage, kEngine, kLock, kCpus };

  Kind kind{};
  std::string name;
  size_t members = 1;
  /// Those that use it; none if any may.
  std::set<StringId> streams;
};

/// A thread, as the scheduler sees it.
struct Runner {
  int64_t priority = 0;
  /// A bit for each CPU on which it did run, and may run.
  uint64_t usual_cpus = 0;
  uint64_t allowed_cpus = 0;
  /// It only takes CPUs from the others.
  bool is_outsider = false;
};

struct ScriptFrame {
  UnitId unit;
  NodeId begin;
  NodeId end;
};

/// It takes linear time and memory, but for sorting, and its links make no circle.
struct Script {
  Script(const Index& index, const Graph& graph, const Window& window);

  std::span<const Piece> pieces_of(const Node& node) const {
    return std::span(pieces).subspan(node.first_piece, node.pieces);
  }
  const Node& operator[](NodeId id) const { return nodes[id.index()]; }
  Node& operator[](NodeId id) { return nodes[id.index()]; }
  NodeId add(const Node& node);
  ServerId add(Server server);

  const Index& index;
  Window window;
  std::vector<Node> nodes;
  Buckets<Link> links;  // by `from`
  std::vector<Piece> pieces;
  std::vector<Context> contexts;
  std::vector<Server> servers;
  std::vector<Runner> runners;
  /// The complete ones, in order.
  std::vector<ScriptFrame> frames;
  /// The streams whose frames come by the clock.
  std::set<StringId> paced;
  /// The trace shows all that is needed to share out the CPUs anew.
  bool knows_cpus = false;
};

/// A use of a server. `granted` follows `ready` on its lane.
struct Claim {
  ServerId server;
  NodeId ready;
  NodeId granted;
  NodeId released;
};

/// Gives the script its links and claims, with the lags that make each node come when it did.
void settle(Script& script, std::vector<Link> links, std::vector<Claim> claims);

}  // namespace weft::explain::replay
