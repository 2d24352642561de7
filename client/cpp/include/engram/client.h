// The Engram client. docs/client.md is its manual, and engram/v1/engram.proto says what each call
// means and which status codes it returns.

#ifndef ENGRAM_CLIENT_H_
#define ENGRAM_CLIENT_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engram/job.h"
#include "engram/limits.h"
#include "engram/notation.h"
#include "engram/pattern.h"
#include "engram/types.h"

namespace engram {

namespace internal {
class Connection;
}  // namespace internal

// Paths of PEM files.
struct TlsOptions {
  std::string ca_file;  // the authorities to trust; if empty, the system's
  // For a server that asks for a client certificate: both or neither.
  std::string cert_file;
  std::string key_file;
};

struct ClientOptions {
  // HOST:PORT, or several replicas with commas between them. Calls go in turn to those that are
  // serving, as they do to the addresses of a DNS name.
  std::string server = "127.0.0.1:7411";
  // How long to wait for each reply, repeats included. A job as a whole may take any time.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  // How much of that to wait for a connection. A server that refuses the first connection is
  // reported sooner.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);

  // The token to send, or else a file that holds it.
  std::string token;
  std::string token_file;
  // If set, the connection is encrypted, and the server's certificate must name the host.
  std::optional<TlsOptions> tls;
  // Without `tls`, a token is sent beyond loopback only if this is set.
  bool allow_cleartext_token = false;

  // QueryOptions::allow_stale, for every read.
  bool allow_stale = false;
};

struct StoreReport {
  uint64_t created = 0;
  uint64_t replaced = 0;
  uint64_t unchanged = 0;
  uint64_t skipped = 0;
  uint64_t revision = 0;          // the first that holds the whole job
  std::optional<Load> load;       // networks only
  std::vector<Receipt> receipts;  // one per item of a span; a source's go to its sink
};

struct ItemPage {
  std::vector<Item> items;
  std::string next_page_token;  // empty on the last page
  uint64_t revision = 0;
};

struct ExportInfo {
  uint64_t revision = 0;
  uint64_t items = 0;  // in the whole export
};

// The next run of a weight matrix, row after row. It may end in the middle of a row.
struct Weights {
  uint64_t revision = 0;
  uint32_t rows = 0;
  uint64_t columns = 0;
  std::span<const double> values;  // valid until the sink returns
};

// How far Pairs or Groups has got through the items of one revision.
struct Progress {
  uint64_t revision = 0;
  uint64_t done = 0;
  uint64_t total = 0;
};

// One item of a group.
struct Member {
  std::string id;
  uint64_t group_size = 0;
  bool first = false;  // it begins its group, and is the oldest there
  bool last = false;
};

struct BackupInfo {
  uint64_t memories = 0;
  uint64_t items = 0;
  uint64_t bytes = 0;  // so far
};

// Asks one memory one cue at a time over a stream that stays open, which about halves the cost of
// a call. It stays usable after an error. Use it from one thread at a time.
class CueStream {
 public:
  CueStream(CueStream&&) noexcept;
  CueStream& operator=(CueStream&&) noexcept;
  ~CueStream();

  absl::StatusOr<Result> Recall(const Pattern& cue);
  absl::StatusOr<Result> Complete(const Cue& cue);
  // For a stream with the option `variants`, which must be their number.
  absl::StatusOr<Result> Recall(std::span<const Pattern> variants);
  absl::StatusOr<Result> Complete(std::span<const Cue> variants);

 private:
  friend class Client;
  struct State;
  explicit CueStream(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// A handle to one server or cluster. It is thread-safe, and copies share a connection. Calls block,
// start no thread, and run sources and sinks on the calling thread.
//
// A read is repeated while the server is unavailable, and so is a write that the server shed. A
// write that may have been applied never is: FailureOf says how far it got. A job of any size is
// delivered whole, and an empty one succeeds without asking the server.
class Client {
 public:
  // Checks the options, and looks up the names in a list of servers. The first call connects.
  static absl::StatusOr<Client> Create(const ClientOptions& options = {});

  // The same connection with another `timeout`.
  Client WithTimeout(std::chrono::milliseconds timeout) const;

  absl::StatusOr<MemoryInfo> CreateMemory(const MemorySpec& spec) const;
  absl::StatusOr<MemoryInfo> GetMemory(std::string_view memory) const;
  // GetMemory, and also runs a network on a sample of its items to fill in `Load::recalled`.
  absl::StatusOr<MemoryInfo> MeasureMemory(std::string_view memory) const;
  absl::StatusOr<std::vector<MemoryInfo>> ListMemories() const;
  absl::Status DropMemory(std::string_view memory) const;

  // Each request is atomic, and a job of up to 4,096 items and 4 MiB is one request. A span is
  // checked whole before any of it is sent, and two different items with one id are refused. From
  // a source they are refused within a request; across requests the later replaces the earlier.
  // If items may be skipped, each counts once for each shift at which it is tried.
  absl::StatusOr<Receipt> Store(std::string_view memory, const Item& item,
                                const StoreOptions& options = {}) const;
  absl::StatusOr<StoreReport> Store(std::string_view memory, std::span<const Item> items,
                                    const StoreOptions& options = {}) const;
  // `receipts` may be null.
  absl::StatusOr<StoreReport> Store(std::string_view memory, const Source<Item>& items,
                                    const Sink<Receipt>& receipts,
                                    const StoreOptions& options = {}) const;

  // One result per cue. Each request is answered from one revision, and a job of up to 256 entries,
  // each shift counted, is one request. With `variants` N, each N entries in a row are one cue, and
  // the position of an error still counts entries.
  absl::StatusOr<Result> Recall(std::string_view memory, const Pattern& cue,
                                const QueryOptions& options = {}) const;
  absl::StatusOr<std::vector<Result>> Recall(std::string_view memory, std::span<const Pattern> cues,
                                             const QueryOptions& options = {}) const;
  absl::Status Recall(std::string_view memory, const Source<Pattern>& cues,
                      const Sink<Result>& results, const QueryOptions& options = {}) const;

  absl::StatusOr<Result> Complete(std::string_view memory, const Cue& cue,
                                  const QueryOptions& options = {}) const;
  absl::StatusOr<std::vector<Result>> Complete(std::string_view memory, std::span<const Cue> cues,
                                               const QueryOptions& options = {}) const;
  absl::Status Complete(std::string_view memory, const Source<Cue>& cues,
                        const Sink<Result>& results, const QueryOptions& options = {}) const;

  // The stream opens at its first cue, and may outlive this handle.
  CueStream OpenStream(std::string_view memory, const QueryOptions& options = {}) const;

  // Every pair of one revision, in the order of their younger items.
  absl::StatusOr<std::vector<Pair>> Pairs(std::string_view memory,
                                          const QueryOptions& options = {}) const;
  // The same in bounded RAM. `progress` may be null. It is called after each response, also while
  // nothing is found. An error from either sink cancels the call.
  absl::StatusOr<Progress> Pairs(std::string_view memory, const Sink<Pair>& pairs,
                                 const QueryOptions& options = {},
                                 const Sink<const Progress>& progress = {}) const;
  // Every group of one revision, in the order of their oldest items.
  absl::StatusOr<std::vector<Group>> Groups(std::string_view memory,
                                            const QueryOptions& options = {}) const;
  // Streamed as Pairs is. One group may hold the whole memory, so it comes an item at a time.
  absl::StatusOr<Progress> Groups(std::string_view memory, const Sink<Member>& members,
                                  const QueryOptions& options = {},
                                  const Sink<const Progress>& progress = {}) const;

  // One entry per id: its item, if it has one.
  absl::StatusOr<std::vector<std::optional<Item>>> GetItems(std::string_view memory,
                                                            std::span<const std::string> ids) const;
  // One entry per id: whether an item was deleted for it. Up to kMaxBatch ids are one request.
  absl::StatusOr<std::vector<bool>> DeleteItems(std::string_view memory,
                                                std::span<const std::string> ids) const;
  // One page of items, oldest first. A `page_size` of 0 means 1,000.
  absl::StatusOr<ItemPage> ListItems(std::string_view memory, std::string_view page_token = {},
                                     uint32_t page_size = 0) const;
  // Every item of one revision, oldest first. The sink may move from the item.
  absl::StatusOr<ExportInfo> ExportItems(
      std::string_view memory,
      const std::function<absl::Status(Item& item, const ExportInfo& info)>& sink) const;
  // The weight matrix of one revision. The sink is called at least once.
  absl::Status StreamWeights(std::string_view memory, const Sink<const Weights>& sink) const;

  // The bytes of a backup file with one revision of each memory. It is whole if the result is OK.
  absl::StatusOr<BackupInfo> Backup(
      const std::function<absl::Status(std::string_view bytes, const BackupInfo& info)>& sink)
      const;

  absl::StatusOr<ServerInfo> GetServer() const;
  // OK if the server says that it is serving.
  absl::Status CheckHealth() const;

 private:
  explicit Client(std::shared_ptr<const internal::Connection> connection);

  std::shared_ptr<const internal::Connection> connection_;
};

}  // namespace engram

#endif  // ENGRAM_CLIENT_H_
