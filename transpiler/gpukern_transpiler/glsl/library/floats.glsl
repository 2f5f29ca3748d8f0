// Keeping the order of float operations, and taking floats apart.

// Never set, so it is 0; but the optimiser cannot know that, and cannot see through an XOR with it.
uniform uint gk_zero;

#if PRECISE
#define gk_precise precise

#define gk_keep(x) (x)

// Drivers may round the product first, so either it is exact or the caller has asked `gk_fused`.
float gk_fma(float a, float b, float c) { gk_precise float r = fma(a, b, c); return r; }

// Whether (1 + 2**-12)**2 keeps its last bit. The answer is the same for the whole draw.
bool gk_fused() {
    float probe = uintBitsToFloat(0x3F800800u ^ gk_zero);
    return gk_fma(probe, probe, -1.00048828125) > 0.0;
}
#else
#define gk_precise

// Not an XOR, since two of those cancel.
#define gk_keep(x) uintBitsToFloat(floatBitsToUint(x) | gk_zero)

float gk_fma(float a, float b, float c) { return gk_keep(a * b + c); }

bool gk_fused() { return false; }
#endif

#if PRECISE_TESTS
#define gk_keep_test(x) (x)
#else
// NVIDIA turns !(a < b) into a >= b, which is wrong for NaN.
#define gk_keep_test(x) (uint(x) != gk_zero)
#endif

// Operations that may not be rearranged. Newer Mesa does not carry a caller's `precise` into a function.
float gk_add(float a, float b) { gk_precise float r = gk_keep(a + b); return r; }

float gk_sub(float a, float b) { gk_precise float r = gk_keep(a - b); return r; }

float gk_mul(float a, float b) { gk_precise float r = gk_keep(a * b); return r; }

// `gk_whole` takes a whole number below 2**22 in size. `gk_about_whole` takes any from 0 to 2**24, and may be
// off by one. In a sum with a large number, the lowest bits are the integer.
#if SLOW_CONVERSIONS
int gk_whole(float x) { return floatBitsToInt(gk_add(x, 12582912.0)) - 0x4B400000; }

ivec4 gk_about_whole(vec4 x) { return (floatBitsToInt(x + 16777216.0) - 0x4B800000) << 1; }
#else
#define gk_whole(x) int(x)

#define gk_about_whole(x) ivec4(x)
#endif

// Hidden from the optimiser, which folds arithmetic on constant zeros, infinities and NaNs wrongly.
#define gk_nought uintBitsToFloat(gk_zero)

#define gk_infinity uintBitsToFloat(0x7F800000u ^ gk_zero)

#define gk_nan uintBitsToFloat(0x7FC00000u ^ gk_zero)

#define gk_magnitude(x) (floatBitsToInt(x) & 0x7FFFFFFF)

#define gk_signbit(x) (floatBitsToInt(x) < 0)

#define gk_isnan(x) (gk_magnitude(x) > 0x7F800000)

#define gk_isinf(x) (gk_magnitude(x) == 0x7F800000)

#define gk_isfinite(x) (gk_magnitude(x) < 0x7F800000)

// Denormals count as zero, as they do in the driver's arithmetic.
#define gk_iszero(x) (gk_magnitude(x) < 0x00800000)

// x, negated if y is negative. LLVM can miscompile a bare merge of bits: see bit_merges.py.
float gk_times_sign(float x, float y) {
    return uintBitsToFloat((floatBitsToUint(x) ^ (floatBitsToUint(y) & 0x80000000u)) | gk_zero);
}

float gk_copysign(float x, float y) {
    return uintBitsToFloat((floatBitsToUint(x) & 0x7FFFFFFFu) | (floatBitsToUint(y) & 0x80000000u) | gk_zero);
}

// The leading 12 bits. What they leave has 12 too, so the product of any two such halves is exact.
#define gk_upper_half(x) uintBitsToFloat(floatBitsToUint(x) & 0xFFFFF000u)

#define gk_two_to(n) intBitsToFloat(((n) + 127) << 23)

// x * 2**n, for n from -252 to 254.
float gk_scale(float x, int n) {
    return gk_mul(gk_mul(x, gk_two_to(n >> 1)), gk_two_to(n - (n >> 1)));
}

float gk_ldexp(float x, int n) {
    int step = clamp(n, -254, 254), exponent = (gk_magnitude(x) >> 23) + step;
    float r = intBitsToFloat(floatBitsToInt(x) + (step << 23));
    r = exponent > 254 ? gk_infinity : r;
    r = exponent < 1 || gk_iszero(x) ? gk_nought : r;
    return gk_isfinite(x) ? gk_copysign(r, x) : x;
}

float gk_minimum(float a, float b) { return gk_isnan(a) ? a : gk_isnan(b) ? b : min(a, b); }

float gk_maximum(float a, float b) { return gk_isnan(a) ? a : gk_isnan(b) ? b : max(a, b); }

float gk_fmin(float a, float b) { return gk_isnan(a) ? b : gk_isnan(b) ? a : min(a, b); }

float gk_fmax(float a, float b) { return gk_isnan(a) ? b : gk_isnan(b) ? a : max(a, b); }

// Unrolled repetition.
#define gk_times2(s) s s

#define gk_times3(s) s s s

#define gk_times4(s) s s s s

#define gk_times32(s) gk_times4(gk_times4(s s))
