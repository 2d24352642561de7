#include "bench/harness.h"
#include "bench/peers.h"

#ifdef ENGRAM_HAVE_FAISS

#include <faiss/Index.h>
#include <faiss/IndexBinaryFlat.h>
#include <faiss/IndexBinaryHash.h>
#include <faiss/impl/AuxIndexStructures.h>
#include <faiss/utils/utils.h>
#include <omp.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "absl/strings/str_format.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

const uint8_t* Codes(const Keys& keys) {
  return reinterpret_cast<const uint8_t*>(keys.words.data());
}

void Prepare() {
  omp_set_num_threads(static_cast<int>(bits::Threads()));
  Note(absl::StrFormat("FAISS %d.%d.%d, built with: %s", FAISS_VERSION_MAJOR, FAISS_VERSION_MINOR,
                       FAISS_VERSION_PATCH, faiss::get_compile_options()));
}

void Search(const faiss::IndexBinary& index, const Keys& cues, const QueryOptions& options,
            Answers* answers) {
  const size_t count = cues.size();
  if (options.radius) {
    faiss::RangeSearchResult result(count);
    const int exclusive = static_cast<int>(*options.radius) + 1;
    index.range_search(count, Codes(cues), exclusive, &result);
    for (size_t c = 0; answers != nullptr && c < count; ++c) {
      std::vector<int>& found = answers->emplace_back(result.distances + result.lims[c],
                                                      result.distances + result.lims[c + 1]);
      std::sort(found.begin(), found.end());
    }
    return;
  }
  const size_t top = options.top.value_or(1);
  std::vector<int32_t> distances(count * top);
  std::vector<int64_t> labels(count * top);
  index.search(count, Codes(cues), top, distances.data(), labels.data());
  for (size_t c = 0; answers != nullptr && c < count; ++c) {
    answers->emplace_back(&distances[c * top], &distances[c * top] + top);
  }
}

}  // namespace

std::vector<Peer> FaissFlat(const Keys& keys) {
  Prepare();
  // Padded to whole words, which its kernels prefer.
  const auto index = std::make_shared<faiss::IndexBinaryFlat>(keys.stride() * 64);
  index->add(keys.size(), Codes(keys));
  std::vector<Peer> peers;
  for (const bool heap : {true, false}) {
    for (const size_t batch : {32, 256}) {
      peers.push_back({"FAISS flat", [=](const Keys& cues, const auto& options, Answers* answers) {
                         index->use_heap = heap;
                         index->query_batch_size = batch;
                         Search(*index, cues, options, answers);
                       }});
    }
  }
  return peers;
}

std::optional<Peer> FaissMultiHash(const Keys& keys, int tables) {
  Prepare();
  const int bits = static_cast<int>(keys.bits) / tables;
  const auto index = std::make_shared<faiss::IndexBinaryMultiHash>(keys.bits, tables, bits);
  index->add(keys.size(), Codes(keys));
  return Peer{absl::StrFormat("FAISS MultiHash %dx%d", tables, bits),
              [=](const Keys& cues, const QueryOptions& options, Answers* answers) {
                index->nflip = static_cast<int>(options.radius.value_or(0)) / tables;
                Search(*index, cues, options, answers);
              }};
}

}  // namespace engram::bench

#else

namespace engram::bench {

std::vector<Peer> FaissFlat(const Keys& /*keys*/) {
  Note("CMake found no FAISS, so its rows are left out");
  return {};
}

std::optional<Peer> FaissMultiHash(const Keys& /*keys*/, int /*tables*/) { return std::nullopt; }

}  // namespace engram::bench

#endif
