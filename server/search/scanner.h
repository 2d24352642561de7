#ifndef ENGRAM_SERVER_SEARCH_SCANNER_H_
#define ENGRAM_SERVER_SEARCH_SCANNER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "search/overlap_scan.h"
#include "search/scan/scan.h"
#include "search/search_job.h"

namespace engram::bits {

// Scans the tables that the indexes have left open: it chooses the kind of scan, spreads it over
// the threads, and offers what it finds. Costs are in about nanoseconds, like those of the index.
class Scanner {
 public:
  static constexpr double kTaskCost = 40'000;  // less work than this is not worth another thread

  // The most RAM that it takes for that many cues.
  static size_t BytesFor(const Layout& layout, size_t cues);

  // Each variant is one of the `cues`.
  Scanner(SearchJob& job, size_t cues);

  // Of table `t`, and of all that are open.
  double Cost(const CueSearch& search, uint32_t t) const;
  double Cost(const CueSearch& search) const;

  void ScanAll(std::span<CueSearch* const> searches);
  // Scans one of `parts` equal parts of each table, on this thread.
  void ScanPart(std::span<CueSearch* const> searches, size_t part, size_t parts);

 private:
  // Blocks [begin, end) of table `t`.
  struct Part {
    uint32_t t;
    size_t begin;
    size_t end;
  };

  double BlockCost(const CueSearch& search) const;
  size_t GroupSize(std::span<CueSearch* const> searches) const;
  Part PartOf(std::span<CueSearch* const> searches, uint32_t t, size_t part, size_t parts) const;
  // Each of these two returns false if the search has stopped.
  bool ScanByDistance(std::span<CueSearch* const> searches, std::span<std::optional<ScanCue>> plans,
                      Part part);
  bool ScanByOverlap(std::span<CueSearch* const> searches, Part part);
  void OfferOverlap(CueSearch& search, uint32_t t, const Overlap& overlap);
  void OfferAll(CueSearch& search, Part part);
  void OfferRows(CueSearch& search, uint32_t t, std::span<const uint32_t> slots);

  SearchJob& job_;
  bool by_overlap_;
  double slice_cost_;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SCANNER_H_
