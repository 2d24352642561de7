#include "networks/kernels/row_sum.h"

#include <algorithm>
#include <bit>

#include "engram/limits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "networks/kernels/row_sum.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/common/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

using Slice = hn::CappedTag<uint64_t, kSliceWords>;

// Ends the list of a plane that reaches `end`, and returns where the next one starts.
HWY_INLINE uint32_t EndPlane(RowSum::Terms& terms, size_t plane, uint32_t end) {
  std::fill_n(&terms.rows[end], 4, 0);
  end = (end + 3) & ~3U;
  terms.starts[plane + 1] = end;
  terms.longest = std::max(terms.longest, end - terms.starts[plane]);
  return end;
}

// A weight in its non-adjacent form, whose digits are 0, 1 and -1 and as few as can be are not 0.
HWY_INLINE hn::Vec<Ints> NonzeroDigits(hn::Vec<Ints> weight) {
  const auto half = hn::ShiftRight<1>(weight);
  return hn::Xor(half, hn::Add(weight, half));
}
HWY_INLINE hn::Vec<Ints> NegativeDigits(hn::Vec<Ints> weight) {
  return hn::And(hn::ShiftRight<1>(weight), NonzeroDigits(weight));
}

// Writes the lanes that `taken` has at `out`, which has room for all, and returns the new end.
template <typename Mask>
HWY_INLINE int32_t* Append(hn::Vec<Ints> values, Mask taken, int32_t* out) {
  const Ints d;
#if HWY_TARGET <= HWY_AVX3
  hn::StoreU(hn::Compress(values, taken), d, out);
  return out + hn::CountTrue(d, taken);
#else  // where Compress is no instruction, it is slower than this
  alignas(64) int32_t lanes[16];
  hn::Store(values, d, lanes);
  const uint64_t bits = BitsOfMask(d, taken);
  for (size_t i = 0; i < hn::Lanes(d); ++i) {
    *out = lanes[i];
    out += (bits >> i) & 1;
  }
  return out;
#endif
}

void WeighRows(std::span<const int32_t> weights, RowSum::Terms& terms) {
  const Ints d;
  auto total = hn::Zero(d), negative = total, most = total;
  for (size_t i = 0; i < weights.size(); i += hn::Lanes(d)) {
    const auto weight = hn::LoadU(d, &weights[i]);
    total = hn::Add(total, NonzeroDigits(weight));
    negative = hn::Add(negative, NegativeDigits(weight));
    most = hn::Max(most, NonzeroDigits(weight));
  }
  terms.total = hn::GetLane(hn::SumOfLanes(d, total));
  terms.negative = hn::GetLane(hn::SumOfLanes(d, negative));
  const size_t planes = std::bit_width<uint32_t>(hn::GetLane(hn::MaxOfLanes(d, most)));
  const size_t room = planes * (weights.size() + 4) + 16;
  if (terms.rows.size() < room) terms.rows.resize(room);

  int32_t* const rows = terms.rows.data();
  const auto first = hn::Add(hn::Iota(d, 0), hn::Iota(d, 1));
  const auto stride = hn::Set(d, 2 * hn::Lanes(d));
  terms.starts[0] = terms.longest = 0;
  for (size_t plane = 0; plane < planes; ++plane) {
    const auto bit = hn::Set(d, 1 << plane);
    auto row = first;
    int32_t* out = rows + terms.starts[plane];
    for (size_t i = 0; i < weights.size(); i += hn::Lanes(d), row = hn::Add(row, stride)) {
      const auto weight = hn::LoadU(d, weights.data() + i);
      const auto chosen = hn::IfThenElse(hn::TestBit(NegativeDigits(weight), bit),
                                         hn::Add(row, hn::Set(d, 1)), row);
      out = Append(chosen, hn::TestBit(NonzeroDigits(weight), bit), out);
    }
    EndPlane(terms, plane, out - rows);
  }
  std::fill(terms.starts.begin() + planes + 1, terms.starts.end(), terms.starts[planes]);
}

void SelectRows(std::span<const uint64_t> bits, RowSum::Terms& terms) {
  terms.total = terms.negative = 0;
  for (const uint64_t word : bits) terms.total += std::popcount(word);
  terms.rows.resize(terms.total + 4);
  uint32_t end = terms.starts[0] = terms.longest = 0;
  for (size_t w = 0; w < bits.size(); ++w) {
    for (uint64_t rest = bits[w]; rest != 0; rest &= rest - 1) {
      terms.rows[end++] = w * 64 + std::countr_zero(rest) + 1;
    }
  }
  std::fill(terms.starts.begin() + 1, terms.starts.end(), EndPlane(terms, 0, end));
}

// Bit by bit. Compilers make one instruction of the choice where there is one.
template <typename V>
HWY_INLINE V Majority(V a, V b, V c) {
  return hn::Xor(a, hn::And(hn::Xor(a, b), hn::Xor(a, c)));
}

// Adds four vectors to `sum`, and stores the two carries `apart` words apart.
template <typename V>
HWY_INLINE void AddFour(const uint64_t* w, const uint64_t* x, const uint64_t* y, const uint64_t* z,
                        V& sum, uint64_t* carries, size_t apart) {
  const Slice d;
  const V a = hn::Load(d, w), b = hn::Load(d, x), c = hn::Load(d, y), e = hn::Load(d, z);
  const V three = hn::Xor(hn::Xor(a, b), c);
  hn::Store(Majority(a, b, c), d, carries);
  hn::Store(Majority(three, e, sum), d, carries + apart);
  sum = hn::Xor(hn::Xor(three, e), sum);
}

// Sums one vector of columns, or a pair, from word `at` of `planes`. A plane adds up the carries of
// the one below, then its own rows. Its carries replace those.
template <bool kPair>
HWY_INLINE void SumColumns(const RowSum::Terms& terms, RowTable table, size_t offset, size_t at,
                           uint64_t* carries, Planes* planes) {
  const Slice d;
  const size_t n = hn::Lanes(d);
  const size_t step = kPair ? 2 * n : n;
  const int32_t* const rows = terms.rows.data();
  const int32_t* row = rows;
  uint64_t* end = carries;
  for (size_t plane = 0, count = planes->count; plane < count; ++plane) {
    for (size_t i = 0; i < 2 * step; i += n) hn::Store(hn::Zero(d), d, end + i);
    auto left = hn::Zero(d), right = left;
    uint64_t* out = carries;
    const auto add = [&](auto w, auto x, auto y, auto z) HWY_ATTR {
      AddFour(w, x, y, z, left, out, step);
      if (kPair) AddFour(w + n, x + n, y + n, z + n, right, out + n, step);
      out += 2 * step;
    };
    for (const uint64_t* in = carries; in < end; in += 4 * step) {
      add(in, in + step, in + 2 * step, in + 3 * step);
    }
    for (const int32_t* stop = rows + terms.starts[plane + 1]; row < stop; row += 4) {
      add(table[row[0]] + offset, table[row[1]] + offset, table[row[2]] + offset,
          table[row[3]] + offset);
    }
    const auto place = [&](size_t word) {
      return planes[word / kSliceWords].words[plane] + word % kSliceWords;
    };
    hn::Store(left, d, place(at));
    if (kPair) hn::Store(right, d, place(at + n));
    end = out;
  }
}

void SumRows(const RowSum::Terms& terms, RowTable table, size_t first, uint64_t* carries,
             std::span<Planes> planes) {
  for (Planes& block : planes) block.count = std::bit_width<uint32_t>(terms.total);
  const size_t n = hn::Lanes(Slice());
  const size_t words = planes.size() * kSliceWords;
  for (size_t at = 0; at < words; at += 2 * n) {
    const size_t offset = first * kSliceWords + at;
    if (at + n < words) {
      SumColumns<true>(terms, table, offset, at, carries, planes.data());
    } else {
      SumColumns<false>(terms, table, offset, at, carries, planes.data());
    }
  }
}

// A sum is at least a bound if subtracting that borrows nothing from past the last plane.
void ComparePlanes(const Planes& planes, int64_t level, BlockSigns& signs) {
  const Slice d;
  const int64_t limit = int64_t{1} << planes.count;
  const int64_t high = std::clamp<int64_t>((level >> 2) + 1, 0, limit);
  const int64_t low = std::clamp<int64_t>((level + 3) >> 2, 0, limit);
  const auto clear = [&](int64_t bound, size_t plane)
                         HWY_ATTR { return hn::Set(d, ((bound >> plane) & 1) - 1); };
  for (size_t lane = 0; lane < kSliceWords; lane += hn::Lanes(d)) {
    auto reaches_high = clear(high, planes.count), reaches_low = clear(low, planes.count);
    for (size_t plane = 0; plane < planes.count; ++plane) {
      const auto have = hn::Load(d, planes.words[plane] + lane);
      reaches_high = Majority(have, clear(high, plane), reaches_high);
      reaches_low = Majority(have, clear(low, plane), reaches_low);
    }
    hn::Store(hn::And(reaches_high, clear(high, planes.count)), d, signs.above + lane);
    hn::Store(hn::Not(hn::And(reaches_low, clear(low, planes.count))), d, signs.below + lane);
  }
}

void UnpackPlanes(const Planes& planes, int shift, int32_t offset, int32_t* values) {
  const Ints d;
  const size_t n = hn::Lanes(d);
  for (size_t i = 0; i < kBlockItems; i += 4 * n) {
    auto a = hn::Set(d, offset), b = a, c = a, e = a;
    auto place = hn::Set(d, 1 << shift);
    for (size_t plane = 0; plane < planes.count; ++plane, place = hn::Add(place, place)) {
      const uint64_t bits = planes.words[plane][i / 64] >> (i % 64);
      a = hn::IfThenElse(MaskOfBits(d, bits), hn::Add(a, place), a);
      b = hn::IfThenElse(MaskOfBits(d, bits >> n), hn::Add(b, place), b);
      c = hn::IfThenElse(MaskOfBits(d, bits >> 2 * n), hn::Add(c, place), c);
      e = hn::IfThenElse(MaskOfBits(d, bits >> 3 * n), hn::Add(e, place), e);
    }
    hn::StoreU(a, d, values + i);
    hn::StoreU(b, d, values + i + n);
    hn::StoreU(c, d, values + i + 2 * n);
    hn::StoreU(e, d, values + i + 3 * n);
  }
}

bool Intersect(RowTable table, std::span<const uint64_t> chosen, size_t words, uint64_t* columns) {
  const Slice d;
  bool any = false;
  std::fill_n(columns, words, ~uint64_t{0});
  for (size_t first = 0; first < chosen.size(); first += 64) {
    const size_t count = std::min<size_t>(64, chosen.size() - first);
    std::array<uint64_t, 64> left;
    uint64_t busy = 0;  // the words that have bits left: sparse cues then cost few branches
    for (size_t w = 0; w < count; ++w) {
      left[w] = chosen[first + w];
      busy |= static_cast<uint64_t>(left[w] != 0) << w;
    }
    any |= busy != 0;
    while (busy != 0) {
      const size_t w = std::countr_zero(busy);
      const uint64_t* row = table[(first + w) * 64 + std::countr_zero(left[w]) + 1];
      left[w] &= left[w] - 1;
      busy &= busy - static_cast<uint64_t>(left[w] == 0);
      for (size_t i = 0; i < words; i += hn::Lanes(d)) {
        hn::StoreU(hn::And(hn::LoadU(d, columns + i), hn::Load(d, row + i)), d, columns + i);
      }
    }
  }
  return any;
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(WeighRows);
HWY_EXPORT(SelectRows);
HWY_EXPORT(SumRows);
HWY_EXPORT(ComparePlanes);
HWY_EXPORT(UnpackPlanes);
HWY_EXPORT(Intersect);

const uint64_t* ZeroRow() {
  alignas(64) static constexpr uint64_t kZeros[PaddedWords(kMaxBits)] = {};
  return kZeros;
}

void Planes::Compare(int64_t level, BlockSigns& signs) const {
  HWY_DYNAMIC_DISPATCH(ComparePlanes)(*this, level, signs);
}

void Planes::Unpack(int shift, int32_t offset, int32_t* values) const {
  HWY_DYNAMIC_DISPATCH(UnpackPlanes)(*this, shift, offset, values);
}

void RowSum::Weigh(std::span<const int32_t> weights) {
  HWY_DYNAMIC_DISPATCH(WeighRows)(weights, terms_);
}

void RowSum::Select(std::span<const uint64_t> bits) {
  HWY_DYNAMIC_DISPATCH(SelectRows)(bits, terms_);
}

void RowSum::Sum(RowTable table, size_t first, std::span<Planes> planes) const {
  // No plane carries more than the longest list and its padding.
  const size_t room = (terms_.longest + 8) * 2 * kSliceWords;
  alignas(64) uint64_t near[1024 * kSliceWords];
  Buffer<uint64_t> far(room > std::size(near) ? room : 0);
  HWY_DYNAMIC_DISPATCH(SumRows)(terms_, table, first, far.empty() ? near : far.data(), planes);
}

std::vector<double> RowSum::Values(RowTable table, size_t columns, int shift,
                                   int32_t offset) const {
  Buffer<int32_t> values(PaddedWords(columns) * 64);
  for (size_t first = 0; first < columns; first += kBlockItems) {
    Planes planes;
    Sum(table, first / kBlockItems, {&planes, 1});
    planes.Unpack(shift, offset, &values[first]);
  }
  return {values.begin(), values.begin() + columns};
}

bool IntersectRows(RowTable table, std::span<const uint64_t> chosen, size_t words,
                   uint64_t* columns) {
  return HWY_DYNAMIC_DISPATCH(Intersect)(table, chosen, words, columns);
}

}  // namespace engram::bits
#endif
