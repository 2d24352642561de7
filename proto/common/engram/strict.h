// Release 1 ignores the fields of a request that it does not know, where later servers refuse them.
// Later servers also answer each method under a second name, such as StrictRecall, which release 1
// lacks. So a request that is sent to that name is honoured whole or refused, whichever server it
// reaches. Not part of the public interface.

#ifndef ENGRAM_STRICT_H_
#define ENGRAM_STRICT_H_

#include <string_view>

namespace engram {

inline constexpr std::string_view kStrictPrefix = "Strict";

}  // namespace engram

#endif  // ENGRAM_STRICT_H_
