// Conversions to and from 64 bits that are made on words, so that they round correctly on every driver.

#define gk_widen(a) uvec2(a, (a) >> 31)

// m * 2**e, truncated.
uvec2 gk_whole_part(bool negative, uvec2 m, int e) {
    uvec2 up = gk_shifted_up(m, e), down = gk_shifted_down(m, -e);
    return gk_negated_if(negative, e < 0 ? down : up);
}

uvec2 gk_float_to_whole(float x) {
    uvec2 m = uvec2((floatBitsToUint(x) & 0x7FFFFFu) | 0x800000u, 0u);
    return gk_whole_part(gk_signbit(x), m, (gk_magnitude(x) >> 23) - 150);
}

uvec2 gk_double_to_whole(gk_double x) {
    uvec2 w = gk_words_of(x), m = uvec2(w.x, (w.y & 0xFFFFFu) | 0x100000u);
    return gk_whole_part(gk_is_negative64(w), m, int(w.y >> 20 & 0x7FFu) - 1075);
}

int gk_top_bit64(uvec2 a) { return gk_top_bit(a.y != 0u ? a.y : a.x | 1u) + (a.y != 0u ? 32 : 0); }

// a / 2**n, to the nearest and ties to even, for n from 1 to 64.
uvec2 gk_rounded_down_by(uvec2 a, int n) {
    uvec2 kept = gk_shifted_down(a, n), lost = gk_shifted_up(a, 64 - n);
    return gk_add64(kept, uvec2(gk_lt_uint64(uvec2(0u, 0x80000000u), uvec2(lost.x | (kept.x & 1u), lost.y)), 0u));
}

// The mantissa's leading bit adds one to the exponent, and rounding up may add another.
float gk_size_to_float(bool negative, uvec2 a) {
    int top = gk_top_bit64(a);
    uint bits = gk_rounded_down_by(gk_shifted_up(a, 63 - top), 40).x + (uint(top + 126) << 23);
    return uintBitsToFloat(a == uvec2(0u) ? 0u : bits | uint(negative) << 31);
}

float gk_to_float32_uint64(uvec2 a) { return gk_size_to_float(false, a); }

float gk_to_float32_int64(uvec2 a) { return gk_size_to_float(gk_is_negative64(a), gk_abs_int64(a)); }

#if DOUBLES
// The product is exact, so only the sum is rounded.
gk_double gk_joined(gk_double high, uint low) {
    gk_precise double r = gk_keep_double(high * 4294967296.0LF + double(low));
    return r;
}

#define gk_to_float64_uint64(a) gk_joined(double((a).y), (a).x)

#define gk_to_float64_int64(a) gk_joined(double(int((a).y)), (a).x)

#define gk_to_float64_uint32(a) gk_double(a)

#define gk_to_float64_int32(a) gk_double(a)

#define gk_to_float64_float32(x) gk_double(x)

#define gk_to_float32_float64(x) float(x)

#define gk_to_int32_float64(x) int(x)

#define gk_to_uint32_float64(x) uint(x)
#else
uvec2 gk_size_to_double(bool negative, uvec2 a) {
    int top = gk_top_bit64(a);
    uvec2 w = gk_rounded_down_by(gk_shifted_up(a, 63 - top), 11) + uvec2(0u, uint(top + 1022) << 20);
    return a == uvec2(0u) ? a : uvec2(w.x, w.y | uint(negative) << 31);
}

#define gk_to_float64_uint64(a) gk_size_to_double(false, a)

#define gk_to_float64_int64(a) gk_size_to_double(gk_is_negative64(a), gk_abs_int64(a))

#define gk_to_float64_uint32(a) gk_size_to_double(false, uvec2(a, 0u))

#define gk_to_float64_int32(a) gk_size_to_double((a) < 0, uvec2(gk_size(a), 0u))

uvec2 gk_to_float64_float32(float x) {
    uint size = uint(gk_magnitude(x));
    uvec2 normal = uvec2(size << 29, (size >> 3) + (gk_isfinite(x) ? 0x38000000u : 0x70000000u));
    uvec2 denormal = gk_to_float64_uint32(size) - uvec2(0u, size == 0u ? 0u : 149u << 20);
    return (gk_iszero(x) ? denormal : normal) | uvec2(0u, uint(gk_signbit(x)) << 31);
}

float gk_to_float32_float64(uvec2 w) {
    int exponent = int(w.y >> 20 & 0x7FFu) - 896;
    uint m = gk_rounded_down_by(uvec2(w.x, (w.y & 0xFFFFFu) | 0x100000u), clamp(30 - exponent, 29, 64)).x;
    uint size = exponent > 254 ? 0x7F800000u : m + (uint(max(exponent - 1, 0)) << 23);
    size = gk_isnan_float64(w) ? 0x7FC00000u | (w.y << 3 & 0x7FFFFFu) | w.x >> 29 : size;
    return uintBitsToFloat(size | (w.y >> 31 << 31));
}

#define gk_to_int32_float64(w) int(gk_double_to_whole(w).x)

#define gk_to_uint32_float64(w) gk_double_to_whole(w).x
#endif
