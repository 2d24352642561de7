// demo.

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <functional>

#include "commands/trial.h"
#include "output/drawing.h"
#include "output/interrupt.h"
#include "output/progress.h"
#include "output/table.h"
#include "output/text.h"

namespace engram::cli {
namespace {

constexpr files::Shape kGlyph{16, 16};
constexpr uint32_t kBits = 256;
constexpr uint32_t kFlips = 26;  // 10%

// Each line of the font is a code point, a colon and a bitmap in hex. Narrow glyphs are left out.
absl::StatusOr<std::vector<Item>> ReadGlyphs(const std::string& path) {
  std::ifstream font(path);
  std::vector<Item> glyphs;
  for (std::string line; std::getline(font, line);) {
    const size_t colon = line.find(':');
    absl::StatusOr<Pattern> bitmap = ParsePattern(line.substr(colon + 1), kBits, Notation::kHex);
    if (colon == std::string::npos || !bitmap.ok()) continue;
    glyphs.push_back({.id = "U+" + line.substr(0, colon), .key = *std::move(bitmap)});
  }
  if (!glyphs.empty()) return glyphs;
  return Invalid("found no 16x16 glyph in %s; install Debian's unifont, or give --font", path);
}

Pattern WithLowerHalfHidden(Pattern pattern) {
  for (uint32_t i = kBits / 2; i < kBits; ++i) pattern.Set(i, Bit::kUnknown);
  return pattern;
}

struct Damage {
  std::string_view name;
  std::array<std::string_view, 2> shown;  // the ids of the glyphs to draw
  std::function<Pattern(const Pattern&)> apply;
};

absl::Status DrawExamples(const Context& context, const std::string& memory,
                          const std::vector<Item>& glyphs, const Damage& damage) {
  std::vector<Drawing> drawings;
  for (const std::string_view id : damage.shown) {
    const auto found = std::find_if(glyphs.begin(), glyphs.end(),
                                    [&](const Item& glyph) { return glyph.id == id; });
    const Pattern cue = damage.apply((found == glyphs.end() ? glyphs.front() : *found).key);
    ENGRAM_ASSIGN_OR_RETURN(const Result result, context.client.Complete(memory, {.key = cue}));
    if (result.matches.empty()) return absl::InternalError("the demo's memory has been emptied");
    const std::string title =
        absl::StrFormat("%s: %s", Name(result.verdict), Printable(result.matches.front().item.id));
    drawings.push_back(Draw(cue, kGlyph, absl::StrFormat("cue: %s", damage.name)));
    drawings.push_back(Draw(result.key, kGlyph, title));
  }
  AppendSideBySide(drawings, context.console.out());
  return context.console.Flush();
}

struct Score {
  uint64_t recalled = 0;  // to the last pixel
  uint64_t ambiguous = 0;
  double seconds = 0;
};

// Completes `count` cues, made from the glyphs in turn.
absl::StatusOr<Score> Try(const Context& context, const std::string& memory,
                          std::span<const Item> glyphs, const Damage& damage, size_t count) {
  std::vector<Cue> cues(count);
  for (size_t i = 0; i < count; ++i) cues[i].key = damage.apply(glyphs[i % glyphs.size()].key);
  ProgressBar bar(context.console, "completing", "cues");
  Score score;
  size_t asked = 0;
  size_t answered = 0;
  const auto give = [&](Cue& cue) -> absl::StatusOr<Supply> {
    if (asked == count) return Supply::kEnd;
    cue = std::move(cues[asked++]);
    return Supply::kEntry;
  };
  const auto take = [&](const Result& result) {
    const bool right = result.key == glyphs[answered % glyphs.size()].key;
    score.recalled += right;
    score.ambiguous += !right && result.verdict == Verdict::kAmbiguous;
    bar.Update(++answered, count);
    return CheckInterrupt();
  };
  ENGRAM_RETURN_IF_ERROR(context.client.Complete(memory, give, take));
  score.seconds = bar.seconds();
  return score;
}

absl::Status ShowExact(const Context& context, const std::vector<Item>& glyphs,
                       std::span<const Damage> damages) {
  Console& console = context.console;
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, ScratchMemory::Create(context, {.name = "engram-demo",
                                                                             .key_bits = kBits}));
  const auto start = std::chrono::steady_clock::now();
  ENGRAM_RETURN_IF_ERROR(context.client.Store(memory->name(), glyphs).status());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  console.Print("Stored %s of 16x16 pixels from GNU Unifont in %.2f s.\n\n",
                Counted(glyphs.size(), "glyph"), time.count());
  for (const Damage& damage : damages) {
    ENGRAM_RETURN_IF_ERROR(DrawExamples(context, memory->name(), glyphs, damage));
  }
  console.Print("\nEvery glyph as a damaged cue, against all of them:\n");
  Table table({{"DAMAGE"}, {"RECALLED", true}, {"AMBIGUOUS", true}, {"CUES PER SECOND", true}});
  for (const Damage& damage : damages) {
    ENGRAM_ASSIGN_OR_RETURN(const Score score,
                            Try(context, memory->name(), glyphs, damage, glyphs.size()));
    table.AddCells({damage.name, Share(score.recalled, glyphs.size()),
                    Share(score.ambiguous, glyphs.size()),
                    Grouped(std::llround(glyphs.size() / score.seconds))});
  }
  table.WriteTo(console.out());
  console.Print("Ambiguous: different glyphs fit the cue equally well, and the verdict says so.\n");
  return console.Flush();
}

absl::Status CompareModels(const Context& context, std::vector<Item> glyphs, const Damage& noise,
                           std::mt19937_64& random) {
  constexpr size_t kCues = 300;
  std::shuffle(glyphs.begin(), glyphs.end(), random);
  std::vector<size_t> sizes;
  std::vector<Table::Column> columns = {{"GLYPHS STORED"}};
  for (const size_t size : {1, 3, 10, 30, 100, 300}) {
    if (size > glyphs.size()) break;
    sizes.push_back(size);
    columns.push_back({Grouped(size), true});
  }
  Table table(std::move(columns));
  for (const Model model : {Model::kExact, Model::kDelta, Model::kHebb, Model::kWillshaw}) {
    ENGRAM_ASSIGN_OR_RETURN(
        const auto memory,
        ScratchMemory::Create(context, {.name = "engram-demo", .model = model, .key_bits = kBits}));
    table.AddCell(Name(model));
    for (const size_t size : sizes) {
      const auto stored = std::span<const Item>(glyphs).first(size);
      ENGRAM_RETURN_IF_ERROR(context.client.Store(memory->name(), stored).status());
      ENGRAM_ASSIGN_OR_RETURN(const Score score,
                              Try(context, memory->name(), stored, noise, kCues));
      table.AddCell(Share(score.recalled, kCues));
    }
  }
  context.console.Print("\nThe share that each model recalls from %s:\n", noise.name);
  table.WriteTo(context.console.out());
  context.console.Print(
      "Glyphs are alike and dense; hebb suits unrelated patterns, willshaw sparse ones.\n");
  return absl::OkStatus();
}

}  // namespace

absl::Status Demo(const Context& context) {
  if (context.arguments.json) return Invalid("demo draws for people, and does not go with --json");
  ENGRAM_ASSIGN_OR_RETURN(std::vector<Item> glyphs, ReadGlyphs(context.arguments.font));
  std::mt19937_64 random;
  const Damage damages[] = {
      {"10% noise",
       {"U+8A18", "U+2603"},
       [&](const Pattern& glyph) { return WithNoise(glyph, kFlips, random); }},
      {"half hidden", {"U+61B6", "U+2693"}, WithLowerHalfHidden}};
  ENGRAM_RETURN_IF_ERROR(ShowExact(context, glyphs, damages));
  return CompareModels(context, std::move(glyphs), damages[0], random);
}

}  // namespace engram::cli
