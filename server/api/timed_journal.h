#ifndef ENGRAM_SERVER_API_TIMED_JOURNAL_H_
#define ENGRAM_SERVER_API_TIMED_JOURNAL_H_

#include <memory>

#include "api/metrics.h"
#include "journal/journal.h"

namespace engram::api {

// `journal`, with the time of each commit added to `commits`.
std::unique_ptr<journal::Journal> TimeCommits(std::unique_ptr<journal::Journal> journal,
                                              Durations& commits);

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_TIMED_JOURNAL_H_
