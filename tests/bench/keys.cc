#include "bench/keys.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <set>

#include "absl/strings/escaping.h"
#include "bench/harness.h"

namespace engram::bench {

std::vector<Pattern> Keys::patterns() const {
  std::vector<Pattern> all;
  all.reserve(size());
  for (size_t i = 0; i < size(); ++i) all.push_back(pattern(i));
  return all;
}

Keys Keys::Slice(size_t begin, size_t count) const {
  return {bits, {at(begin), at(begin) + count * stride()}};
}

Keys RandomKeys(uint32_t bits, size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  Keys keys{bits, std::vector<uint64_t>(count * WordsFor(bits))};
  for (size_t w = 0; w < keys.words.size(); ++w) {
    keys.words[w] = random() & WordMask(bits, w % keys.stride());
  }
  return keys;
}

Keys NearCues(const Keys& keys, size_t count, uint32_t flips, size_t every) {
  std::mt19937_64 random(flips);
  Keys cues = RandomKeys(keys.bits, count, 0xc0e5);
  for (size_t i = 0; i < count; i += every) {
    uint64_t* cue = &cues.words[i * cues.stride()];
    std::copy_n(keys.at(random() % keys.size()), keys.stride(), cue);
    std::set<size_t> flipped;
    while (flipped.size() < flips) flipped.insert(random() % keys.bits);
    for (const size_t bit : flipped) cue[bit / 64] ^= uint64_t{1} << (bit % 64);
  }
  return cues;
}

Keys PartialCues(const Keys& keys, size_t count, size_t least, size_t most) {
  std::mt19937_64 random(least);
  Keys cues{keys.bits, std::vector<uint64_t>(count * keys.stride())};
  for (size_t i = 0; i < count; ++i) {
    const uint64_t* key = keys.at(random() % keys.size());
    std::vector<size_t> ones;
    for (size_t bit = 0; bit < keys.bits; ++bit) {
      if ((key[bit / 64] >> (bit % 64) & 1) != 0) ones.push_back(bit);
    }
    std::shuffle(ones.begin(), ones.end(), random);
    ones.resize(std::min(ones.size(), least + random() % (most - least + 1)));
    for (const size_t bit : ones) cues.words[i * keys.stride() + bit / 64] |= 1ULL << (bit % 64);
  }
  return cues;
}

Keys ReadFps(const std::string& path) {
  std::ifstream file(path);
  Require(file.is_open(), "cannot open " + path);
  Keys keys;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("#num_bits=")) keys.bits = std::stoul(line.substr(line.find('=') + 1));
    if (line.starts_with('#')) continue;
    const std::string bytes = absl::HexStringToBytes(line.substr(0, line.find('\t')));
    Require(bytes.size() == BytesFor(keys.bits), path + " has a line of the wrong width");
    keys.words.resize(keys.words.size() + keys.stride());
    std::memcpy(&keys.words[keys.words.size() - keys.stride()], bytes.data(), bytes.size());
  }
  return keys;
}

Keys FashionMnist(const std::string& set) {
  const std::string path = "/usr/share/datasets/fashion-mnist/" + set + "-images-idx3-ubyte.gz";
  gzFile file = gzopen(path.c_str(), "rb");
  Require(file != nullptr, "cannot open " + path);
  std::array<uint8_t, 784> image{};
  gzread(file, image.data(), 16);  // the header
  Keys keys{image.size()};
  while (gzread(file, image.data(), image.size()) == static_cast<int>(image.size())) {
    const size_t first = keys.words.size();
    keys.words.resize(first + keys.stride());
    for (size_t i = 0; i < image.size(); ++i) {
      if (image[i] > 127) keys.words[first + i / 64] |= uint64_t{1} << (i % 64);
    }
  }
  gzclose(file);
  return keys;
}

}  // namespace engram::bench
