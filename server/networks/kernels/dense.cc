#include "networks/kernels/dense.h"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "networks/kernels/dense.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/common/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

using Reals = hn::CappedTag<double, 8>;

// The run of 64 weights at `first`: in place, or in `spare` if some must be 0.
HWY_INLINE const double* RunAt(const double* weights, size_t count, size_t left_out, size_t first,
                               double* spare) {
  if (first + 64 <= count && left_out - first >= 64) return weights + first;
  for (size_t i = first; i < first + 64; ++i) {
    spare[i - first] = i < count && i != left_out ? weights[i] : 0;
  }
  return spare;
}

Rounding RoundRow(const double* weights, size_t count, size_t left_out, int16_t* rounded) {
  const Reals d;
  double spare[64];
  double most = std::max(1e-6, left_out < count ? std::abs(weights[left_out]) / 512 : 0);
  for (size_t first = 0; first < count; first += 64) {
    const double* run = RunAt(weights, count, left_out, first, spare);
    auto sum = hn::Zero(d);
    for (size_t i = 0; i < 64; i += hn::Lanes(d))
      sum = hn::Add(sum, hn::Abs(hn::LoadU(d, run + i)));
    most = std::max(most, hn::GetLane(hn::SumOfLanes(d, sum)));
  }
  const double scale = (INT16_MAX - 64) / most;
  auto error = hn::Zero(d), sum = error;
  for (size_t first = 0; first < count; first += 64) {
    const double* run = RunAt(weights, count, left_out, first, spare);
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const auto exact = hn::Mul(hn::LoadU(d, run + i), hn::Set(d, scale));
      const auto whole = hn::Round(exact);
      error = hn::Add(error, hn::Abs(hn::Sub(exact, whole)));
      sum = hn::Add(sum, whole);
      hn::StoreU(whole, d, spare + i);
    }
    std::copy_n(spare, std::min<size_t>(64, count - first), rounded + first);
  }
  return {scale, hn::GetLane(hn::SumOfLanes(d, error)),
          static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(d, sum)))};
}

HWY_INLINE void AddWidened(const int16_t* row, size_t count, int32_t factor, int32_t* sums) {
  const Ints d;
  const hn::Rebind<int16_t, Ints> narrow;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto term = hn::Mul(hn::PromoteTo(d, hn::Load(narrow, row + i)), hn::Set(d, factor));
    hn::StoreU(hn::Add(hn::LoadU(d, sums + i), term), d, sums + i);
  }
}

void StripRows(const int16_t* strip, uint64_t plus, uint64_t minus, int32_t factor, int32_t* sums) {
  const hn::CappedTag<int16_t, kStripColumns / 8> d;
  const size_t n = hn::Lanes(d);
  alignas(64) int16_t total[kStripColumns];
  for (size_t i = 0; i < kStripColumns; i += 8 * n) {
    auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0, s4 = s0, s5 = s0, s6 = s0, s7 = s0;
    const auto each = [&](auto act) HWY_ATTR {
      act(s0, 0), act(s1, n), act(s2, 2 * n), act(s3, 3 * n);
      act(s4, 4 * n), act(s5, 5 * n), act(s6, 6 * n), act(s7, 7 * n);
    };
    for (uint64_t rest = plus; rest != 0; rest &= rest - 1) {
      const int16_t* row = strip + std::countr_zero(rest) * kStripColumns + i;
      each([&](auto& sum, size_t at) HWY_ATTR { sum = hn::Add(sum, hn::Load(d, row + at)); });
    }
    for (uint64_t rest = minus; rest != 0; rest &= rest - 1) {
      const int16_t* row = strip + std::countr_zero(rest) * kStripColumns + i;
      each([&](auto& sum, size_t at) HWY_ATTR { sum = hn::Sub(sum, hn::Load(d, row + at)); });
    }
    each([&](auto& sum, size_t at) HWY_ATTR { hn::Store(sum, d, total + i + at); });
  }
  AddWidened(total, kStripColumns, factor, sums);
}

// sum + terms where the bit is 1, sum - terms where it is 0, and sum where it is not known.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> AddWithSigns(D d, hn::Vec<D> sum, const T* terms, uint64_t ones,
                                   uint64_t known) {
  const auto term = hn::LoadU(d, terms);
  const auto with_sign = hn::IfThenElse(MaskOfBits(d, ones), term, hn::Neg(term));
  return hn::Add(sum, hn::IfThenElseZero(MaskOfBits(d, known), with_sign));
}

void Signed(const int32_t* terms, const uint64_t* ones, const uint64_t* known, size_t words,
            int32_t* sums) {
  const Ints d;
  for (size_t i = 0; i < words * 64; i += hn::Lanes(d)) {
    hn::StoreU(AddWithSigns(d, hn::LoadU(d, sums + i), terms + i, ones[i / 64] >> (i % 64),
                            known[i / 64] >> (i % 64)),
               d, sums + i);
  }
}

Signs Beyond(const int32_t* sums, const int32_t* margins) {
  const Ints d;
  Signs signs;
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    const auto sum = hn::LoadU(d, sums + i);
    const auto margin = hn::LoadU(d, margins + i);
    signs.above |= BitsOfMask(d, hn::Gt(sum, margin)) << i;
    signs.below |= BitsOfMask(d, hn::Lt(sum, hn::Neg(margin))) << i;
  }
  return signs;
}

Signs After(const int16_t* row, int32_t factor, int32_t* sums, const int32_t* margins) {
  AddWidened(row, 64, factor, sums);
  return Beyond(sums, margins);
}

double SignedDot(const double* weights, size_t count, const uint64_t* ones, const uint64_t* known) {
  const Reals d;
  const size_t n = hn::Lanes(d);
  auto a = hn::Zero(d), b = a;
  size_t i = 0;
  for (; i + 64 <= count; i += 64) {
    for (size_t k = 0; k < 64; k += 2 * n) {
      const uint64_t one = ones[i / 64] >> k, mask = known[i / 64] >> k;
      a = AddWithSigns(d, a, weights + i + k, one, mask);
      b = AddWithSigns(d, b, weights + i + k + n, one >> n, mask >> n);
    }
  }
  double sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(a, b)));
  for (; i < count; ++i) {
    const int one = (ones[i / 64] >> (i % 64)) & 1, mask = (known[i / 64] >> (i % 64)) & 1;
    sum += (2 * one - mask) * weights[i];
  }
  return sum;
}

void RotatePairs(double* HWY_RESTRICT x, double* HWY_RESTRICT y, size_t count, double cosine,
                 double sine) {
  for (size_t i = 0; i < count; ++i) {
    const double turned = cosine * x[i] + sine * y[i];
    y[i] = cosine * y[i] - sine * x[i];
    x[i] = turned;
  }
}

// Adds to `width` columns of up to four rows of c the product of those rows of a and a panel of b.
HWY_INLINE void MultiplyTile(const Product& p, size_t row, size_t first, size_t depth,
                             const double* panel, size_t column, size_t width) {
  const Reals d;
  const size_t n = hn::Lanes(d);
  const auto from = [&](size_t r) {
    return p.a + std::min(row + r, p.rows - 1) * p.a_row_stride + first * p.a_depth_stride;
  };
  const double* a[] = {from(0), from(1), from(2), from(3)};
  auto l0 = hn::Zero(d), l1 = l0, l2 = l0, l3 = l0, r0 = l0, r1 = l0, r2 = l0, r3 = l0;
  const auto each = [&](auto act) HWY_ATTR {
    act(l0, r0, 0), act(l1, r1, 1), act(l2, r2, 2), act(l3, r3, 3);
  };
  for (size_t k = 0; k < depth; ++k) {
    const auto left = hn::Load(d, panel + 2 * n * k), right = hn::Load(d, panel + 2 * n * k + n);
    each([&](auto& l, auto& r, size_t i) HWY_ATTR {
      const auto factor = hn::Set(d, a[i][k * p.a_depth_stride]);
      l = hn::MulAdd(factor, left, l);
      r = hn::MulAdd(factor, right, r);
    });
  }
  each([&](auto& l, auto& r, size_t i) HWY_ATTR {
    if (row + i >= p.rows) return;
    double* c = p.c + (row + i) * p.c_stride + column;
    if (width == 2 * n) {
      hn::StoreU(hn::Add(hn::LoadU(d, c), l), d, c);
      hn::StoreU(hn::Add(hn::LoadU(d, c + n), r), d, c + n);
      return;
    }
    alignas(64) double sums[16];
    hn::Store(l, d, sums);
    hn::Store(r, d, sums + n);
    for (size_t j = 0; j < width; ++j) c[j] += sums[j];
  });
}

// A shallow product is bound by its pass over c, which is best made in order.
HWY_INLINE void MultiplyByRows(const Product& p) {
  for (size_t row = 0; row < p.rows; ++row) {
    double* HWY_RESTRICT c = p.c + row * p.c_stride;
    for (size_t k = 0; k < p.depth; ++k) {
      const double a = p.factor * p.a[row * p.a_row_stride + k * p.a_depth_stride];
      const double* HWY_RESTRICT b = p.b + k * p.b_stride;
      for (size_t j = 0; j < p.columns; ++j) c[j] += a * b[j];
    }
  }
}

void Multiply(const Product& p) {
  if (p.depth <= 4) return MultiplyByRows(p);
  constexpr size_t kDepth = 128;
  const size_t full = 2 * hn::Lanes(Reals());
  alignas(64) double panel[kDepth * 16];
  for (size_t first = 0; first < p.depth; first += kDepth) {
    const size_t depth = std::min(kDepth, p.depth - first);
    for (size_t column = 0; column < p.columns; column += full) {
      const size_t width = std::min(full, p.columns - column);
      for (size_t k = 0; k < depth; ++k) {
        const double* b = p.b + (first + k) * p.b_stride + column;
        if (width == full) {
          for (size_t j = 0; j < full; ++j) panel[k * full + j] = p.factor * b[j];
        } else {
          for (size_t j = 0; j < full; ++j) panel[k * full + j] = j < width ? p.factor * b[j] : 0;
        }
      }
      for (size_t row = 0; row < p.rows; row += 4) {
        MultiplyTile(p, row, first, depth, panel, column, width);
      }
    }
  }
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(RoundRow);
HWY_EXPORT(StripRows);
HWY_EXPORT(After);
HWY_EXPORT(Signed);
HWY_EXPORT(Beyond);
HWY_EXPORT(SignedDot);
HWY_EXPORT(RotatePairs);
HWY_EXPORT(Multiply);

Rounding RoundWeights(const double* weights, size_t count, size_t left_out, int16_t* rounded) {
  return HWY_DYNAMIC_DISPATCH(RoundRow)(weights, count, left_out, rounded);
}

void AddStripRows(const int16_t* strip, uint64_t plus, uint64_t minus, int32_t factor,
                  int32_t* sums) {
  if ((plus | minus) != 0) HWY_DYNAMIC_DISPATCH(StripRows)(strip, plus, minus, factor, sums);
}

Signs SignsAfter(const int16_t* row, int32_t factor, int32_t* sums, const int32_t* margins) {
  return HWY_DYNAMIC_DISPATCH(After)(row, factor, sums, margins);
}

void AddSigned(const int32_t* terms, const uint64_t* ones, const uint64_t* known, size_t words,
               int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(Signed)(terms, ones, known, words, sums);
}

Signs SignsBeyond(const int32_t* sums, const int32_t* margins) {
  return HWY_DYNAMIC_DISPATCH(Beyond)(sums, margins);
}

double SignedSum(const double* weights, size_t count, const uint64_t* ones, const uint64_t* known) {
  return HWY_DYNAMIC_DISPATCH(SignedDot)(weights, count, ones, known);
}

void Rotate(double* x, double* y, size_t count, double cosine, double sine) {
  HWY_DYNAMIC_DISPATCH(RotatePairs)(x, y, count, cosine, sine);
}

void AddProduct(const Product& product) { HWY_DYNAMIC_DISPATCH(Multiply)(product); }

}  // namespace engram::bits
#endif
