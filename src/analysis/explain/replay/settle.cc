// Makes a script give the recording back: what its links and work leave unexplained becomes a lag.
#include <queue>

#include "analysis/explain/replay/script.h"

namespace weft::explain::replay {
namespace {

Buckets<Link> by_origin(const Script& script, std::span<const Link> links) {
  return {script.nodes.size(), [&](auto add) {
            for (const Link& link : links) add(link.from.index(), link);
          }};
}

/// No link leads back in time, but those between nodes of one time can make a circle. Returns the
/// place of each node in an order that all but the links which close a circle keep.
std::vector<uint32_t> rank_nodes(const Script& script, std::span<const Link> links) {
  const size_t count = script.nodes.size();
  std::vector<Link> ties;
  for (const Link& link : links) {
    if (script[link.from].ts == script[link.to].ts) ties.push_back(link);
  }
  for (size_t i = 0; i < count; ++i) {
    const Node& node = script.nodes[i];
    if (node.previous && script[node.previous].ts == node.ts)
      ties.push_back({node.previous, NodeId(i)});
  }
  std::vector<uint32_t> missing(count);
  for (const Link& tie : ties) ++missing[tie.to.index()];
  const Buckets<Link> out = by_origin(script, ties);

  std::vector<uint32_t> ranks(count);
  uint32_t ranked = 0;
  std::vector<size_t> ready;
  // After the first round, only circles are left, and what follows them. They are broken on a lane
  // if they pass through one, in the order of its ids.
  for (int round = 0; round < 3; ++round) {
    for (size_t first = 0; first < count; ++first) {
      const NodeId previous = script.nodes[first].previous;
      const bool may_start = missing[first] == 0 || round == 2 ||
                             (round == 1 && previous && ranks[previous.index()] != 0);
      if (ranks[first] == 0 && may_start) ready.push_back(first);
      while (!ready.empty()) {
        const size_t node = ready.back();
        ready.pop_back();
        ranks[node] = ++ranked;
        for (const Link& tie : out[node]) {
          if (--missing[tie.to.index()] == 0 && ranks[tie.to.index()] == 0)
            ready.push_back(tie.to.index());
        }
      }
    }
  }
  return ranks;
}

/// A claim is ready as soon as its lane and its links let it be.
void date_ready_nodes(Script& script, std::span<const Link> links, std::span<const Claim> claims) {
  std::vector<Timestamp> arrivals(script.nodes.size(), kMinTimestamp);
  for (const Link& link : links)
    arrivals[link.to.index()] = std::max(arrivals[link.to.index()], script[link.from].ts);
  for (const Claim& claim : claims) {
    Node& ready = script[claim.ready];
    const Timestamp ts = std::max({arrivals[claim.ready.index()], ready.not_before,
                                   ready.previous ? script[ready.previous].ts : kMinTimestamp});
    if (ts != kMinTimestamp) ready.ts = ts;
  }
}

/// Serves the claims in their recorded order, and notes how long each still took to start.
void line_up(Script& script, std::span<const Claim> claims, std::span<const uint32_t> ranks,
             std::vector<Link>& links) {
  const ServerId server = claims.front().server;
  std::priority_queue<Timestamp, std::vector<Timestamp>, std::greater<>> free_at;
  for (size_t i = 0; i < script.servers[server.index()].members; ++i) free_at.push(kMinTimestamp);
  // The last claim that found the server free.
  NodeId latest;
  uint32_t place = 0;
  for (const Claim& claim : claims) {
    Node& ready = script[claim.ready];
    Node& granted = script[claim.granted];
    // What the recording shows beside a full server did not need it.
    if (!claim.released || script[claim.released].ts <= granted.ts || free_at.top() > granted.ts ||
        script[claim.released].releases) {
      continue;
    }
    if (!latest || ready.ts >= script[latest].ts) {
      if (free_at.top() < ready.ts) latest = claim.ready;
    } else {
      // That one came later, and overtook it.
      if (script[latest].ts == granted.ts && ranks[latest.index()] > ranks[claim.ready.index()])
        continue;
      links.push_back({latest, claim.ready});
      ready.ts = script[latest].ts;
    }
    granted.claims = script[claim.released].releases = server;
    granted.place_in_line = place++;
    granted.fixed = granted.ts - std::max(ready.ts, free_at.top());
    free_at.pop();
    free_at.push(script[claim.released].ts);
  }
}

}  // namespace

void settle(Script& script, std::vector<Link> links, std::vector<Claim> claims) {
  const std::vector<uint32_t> ranks = rank_nodes(script, links);
  const auto order = [&](NodeId id) { return std::pair(script[id].ts, ranks[id.index()]); };
  std::erase_if(links, [&](const Link& link) { return order(link.from) >= order(link.to); });

  date_ready_nodes(script, links, claims);
  std::ranges::sort(claims, {}, [&](const Claim& claim) {
    return std::pair(claim.server, order(claim.granted));
  });
  for (auto first = claims.begin(); first != claims.end();) {
    const auto next = std::ranges::upper_bound(claims, first->server, {}, &Claim::server);
    line_up(script, {first, next}, ranks, links);
    first = next;
  }

  std::vector<Link*> last_links(script.nodes.size());
  for (Link& link : links) {
    ++script[link.to].links_in;
    Link*& last = last_links[link.to.index()];
    if (last == nullptr || script[link.from].ts > script[last->from].ts) last = &link;
  }
  for (size_t i = 0; i < script.nodes.size(); ++i) {
    Node& node = script.nodes[i];
    if (node.claims) continue;
    Timestamp own = node.previous ? script[node.previous].ts : kMinTimestamp;
    for (const Piece& piece : script.pieces_of(node)) own += piece.dur;
    const Timestamp linked =
        last_links[i] != nullptr ? script[last_links[i]->from].ts : kMinTimestamp;
    if (node.previous && own >= std::max(linked, node.not_before)) {
      node.fixed = node.ts - own;
    } else if (linked > node.not_before) {
      last_links[i]->lag = node.ts - linked;
      node.did_wait = true;
    } else {
      node.not_before = node.ts;
      node.did_wait = true;
    }
  }
  script.links = by_origin(script, links);
}

}  // namespace weft::explain::replay
