#include "files/formats.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "engram/status.h"
#include "files/io/decoders.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kGzip = "\x1f\x8b";

// A format that is not read. Its files start with `signature`, in which ? is any byte.
struct Foreign {
  std::string_view signature;
  std::string_view name;
  std::string_view way_out;
  std::string_view mention;  // what else its first bytes hold, if formats share the signature
};

constexpr std::string_view kSaveAsCsv = "save the sheet as CSV, with the keys formatted as text";
constexpr std::string_view kExportAsCsv = "export the table as CSV, as pandas' to_csv does";
constexpr std::string_view kSaveArray = "save the array of keys by itself with numpy.save";
constexpr std::string_view kHashOrConvert =
    "store a hash of it or, if each pixel is a bit, convert it to PNG";

constexpr Foreign kForeign[] = {
    {"PK\3\4", "a NumPy .npz archive", kSaveArray, ".npy"},
    {"PK\3\4", "a workbook", kSaveAsCsv, "xl/"},
    {"PK\3\4", "a workbook", kSaveAsCsv, "opendocument.spreadsheet"},
    {"PK\3\4", "a ZIP archive or a workbook", "unpack it, or save the sheet as CSV"},
    {"\xd0\xcf\x11\xe0", "a workbook", kSaveAsCsv},
    {"PAR1\x15", "a Parquet file", kExportAsCsv},
    {"ARROW1\0"sv, "an Arrow or Feather file", kExportAsCsv},
    {"SQLite format 3\0"sv, "an SQLite database", kExportAsCsv},
    {"\x89HDF", "an HDF5 file", kSaveArray},
    {"\x80\x04\x95", "a Python pickle", kSaveArray},
    {"\x80\x05\x95", "a Python pickle", kSaveArray},
    {"\xff\xd8\xff", "a JPEG picture", kHashOrConvert},
    {"GIF87a", "a GIF picture", kHashOrConvert},
    {"GIF89a", "a GIF picture", kHashOrConvert},
    {"RIFF????WEBP", "a WebP picture", kHashOrConvert},
    {"II*\0"sv, "a TIFF picture", kHashOrConvert},
    {"MM\0*"sv, "a TIFF picture", kHashOrConvert},
    {"BZh?1AY&SY", "compressed with bzip2", "pipe it through bzcat to --file -"},
    {"\3757zXZ", "compressed with xz", "pipe it through xzcat to --file -"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "pipe it through zstdcat to --file -"},
    {kGzip, "compressed with gzip twice", "pipe it through zcat to --file -"},
};

// The longer mark of two that begin alike comes first.
constexpr std::pair<std::string_view, const char*> kByteOrderMarks[] = {
    {kByteOrderMark, ""},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"}};

constexpr std::pair<std::string_view, Format> kExtensions[] = {
    {".csv", Format::kCsv},         {".tsv", Format::kTsv},          {".json", Format::kJson},
    {".jsonl", Format::kJsonLines}, {".ndjson", Format::kJsonLines}, {".fps", Format::kFps},
    {".npy", Format::kNpy},         {".png", Format::kPicture},      {".pbm", Format::kPicture}};

// The first bytes. It waits for no more than the first line that is not blank.
absl::StatusOr<std::string_view> Head(Input* input) {
  constexpr size_t kTellingBytes = 16;
  constexpr size_t kMostBytes = 4096;
  std::string_view bytes;
  for (size_t wanted = 1; wanted < kMostBytes; wanted = bytes.size() + 1) {
    ENGRAM_RETURN_IF_ERROR(input->Peek(wanted, &bytes));
    const std::string_view text = Trim(bytes);
    const std::string_view rest = bytes.substr(text.data() - bytes.data());
    const bool whole_line = !text.empty() && rest.find_first_of("\r\n") != kNowhere;
    if (bytes.size() < wanted || whole_line || text.size() >= kTellingBytes) break;
  }
  return bytes.substr(0, kMostBytes);
}

absl::Status RefuseForeign(std::string_view head) {
  for (const auto& [signature, name, way_out, mention] : kForeign) {
    const auto fits = [](char wanted, char found) { return wanted == '?' || wanted == found; };
    if (head.size() >= signature.size() &&
        std::equal(signature.begin(), signature.end(), head.begin(), fits) &&
        head.find(mention) != kNowhere) {
      return Invalid("is %s, which engram does not read; %s", name, way_out);
    }
  }
  return absl::OkStatus();
}

// A signature counts for more than the name, and the name for more than the look of the text.
Format FormatOf(const std::string& path, std::string_view head) {
  const std::string_view text = Trim(head);
  if (head.starts_with("\x93NUMPY")) return Format::kNpy;
  if (head.starts_with("\x89PNG")) return Format::kPicture;
  if (Trim(text.substr(0, text.find_first_of("\r\n"))) == "#FPS1") return Format::kFps;
  const std::string name = Extension(path) == ".gz" ? path.substr(0, path.size() - 3) : path;
  for (const auto& [extension, format] : kExtensions) {
    if (Extension(name) == extension) return format;
  }
  if ((head.starts_with("P1") || head.starts_with("P4")) && head.size() > 2 &&
      absl::ascii_isspace(head[2]) && head[2] != '\t') {
    return Format::kPicture;
  }
  // Any other [ begins a line of bits, such as "[1, 0, 1]".
  const std::string_view inside = text.starts_with('[') ? text.substr(1) : "x";
  const bool list = inside.empty() || inside.starts_with('\r') || inside.starts_with('\n') ||
                    Trim(inside).find_first_of("{\"]") == 0;
  return text.starts_with('{') || list ? Format::kJson : Format::kLines;
}

// Empty for UTF-8. A byte-order mark counts for more than what the user named.
std::string EncodingOf(std::string_view head, const ReadOptions& options) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (head.starts_with(mark)) return encoding;
  }
  return options.encoding;
}

}  // namespace

std::string Extension(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().native());
}

absl::StatusOr<Format> Recognize(const std::string& path, const ReadOptions& options,
                                 Input* input) {
  ENGRAM_ASSIGN_OR_RETURN(std::string_view head, Head(input));
  if (!input->decoded() && head.starts_with(kGzip)) {
    ENGRAM_ASSIGN_OR_RETURN(auto decoder, NewGzipDecoder());
    input->DecodeWith(std::move(decoder));
    ENGRAM_ASSIGN_OR_RETURN(head, Head(input));
  }
  if (!input->is_text()) {
    ENGRAM_RETURN_IF_ERROR(At(input->name(), RefuseForeign(head)));
    const Format format = options.format.value_or(FormatOf(path, head));
    if (format == Format::kNpy || format == Format::kPicture) return format;
    if (const std::string encoding = EncodingOf(head, options); !encoding.empty()) {
      ENGRAM_ASSIGN_OR_RETURN(auto decoder, NewTextDecoder(encoding));
      input->DecodeWith(std::move(decoder));
    }
    input->ExpectText();
    ENGRAM_ASSIGN_OR_RETURN(head, Head(input));
  }
  // UTF-16 without its mark is valid UTF-8 too, but has a zero byte beside each ASCII character.
  if (head.substr(0, std::min(head.find_first_of("\r\n"), head.size()) + 2).find('\0') !=
      kNowhere) {
    return Invalid(
        "%s: is not UTF-8 text, NumPy, PNG or PBM (save it as one of them or, if it is text, name "
        "its encoding, as in --encoding utf-16le)",
        input->name());
  }
  return options.format.value_or(FormatOf(path, head));
}

}  // namespace engram::files
