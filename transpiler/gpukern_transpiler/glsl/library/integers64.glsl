// int64 and uint64, each as a uvec2 with the low word first. A name that ends in a bare 64 serves both.

#if PRECISE
// Mesa 22 gives rubbish if it can see that a factor is 1.
uint gk_high_product(uint a, uint b) {
    uint high, low;
    umulExtended(a ^ gk_zero, b ^ gk_zero, high, low);
    return high;
}

#define gk_top_bit(x) findMSB(x)
#else
uint gk_high_product(uint a, uint b) {
    uint a0 = a & 0xFFFFu, a1 = a >> 16, b0 = b & 0xFFFFu, b1 = b >> 16;
    uint first = a1 * b0 + (a0 * b0 >> 16), second = a0 * b1 + (first & 0xFFFFu);
    return a1 * b1 + (first >> 16) + (second >> 16);
}

// Read from the exponent of a float that holds 16 of the bits. x is not zero.
int gk_top_bit(uint x) {
    return (floatBitsToInt(float(int(x > 0xFFFFu ? x >> 16 : x))) >> 23) - (x > 0xFFFFu ? 111 : 127);
}
#endif

#define gk_is_negative64(a) (int((a).y) < 0)

uvec2 gk_add64(uvec2 a, uvec2 b) { uint low = a.x + b.x; return uvec2(low, a.y + b.y + uint(low < a.x)); }

uvec2 gk_sub64(uvec2 a, uvec2 b) { return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x)); }

uvec2 gk_mul64(uvec2 a, uvec2 b) { return uvec2(a.x * b.x, gk_high_product(a.x, b.x) + a.x * b.y + a.y * b.x); }

uvec2 gk_neg64(uvec2 a) { return gk_sub64(uvec2(0u), a); }

uvec2 gk_negated_if(bool negative, uvec2 a) { uvec2 other = gk_neg64(a); return negative ? other : a; }

uvec2 gk_abs_int64(uvec2 a) { return gk_negated_if(gk_is_negative64(a), a); }

bool gk_lt_uint64(uvec2 a, uvec2 b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

bool gk_lt_int64(uvec2 a, uvec2 b) { return int(a.y) < int(b.y) || (a.y == b.y && a.x < b.x); }

// No word is shifted by 32 or more, which GLSL leaves undefined. For `gk_zero`, see bit_merges.py.
uvec2 gk_shl64(uvec2 a, uvec2 n) {
    uint k = n.x & 31u, low = a.x << k, high = (a.y << k) | (a.x >> 1 >> (31u - k)) | gk_zero;
    return n.y != 0u || n.x > 63u ? uvec2(0u) : n.x > 31u ? uvec2(0u, low) : uvec2(low, high);
}

uvec2 gk_shr_uint64(uvec2 a, uvec2 n) {
    uint k = n.x & 31u, high = a.y >> k, low = (a.x >> k) | (a.y << 1 << (31u - k)) | gk_zero;
    return n.y != 0u || n.x > 63u ? uvec2(0u) : n.x > 31u ? uvec2(high, 0u) : uvec2(low, high);
}

uvec2 gk_shr_int64(uvec2 a, uvec2 n) { uint sign = uint(int(a.y) >> 31); return gk_shr_uint64(a ^ sign, n) ^ sign; }

#define gk_shifted_up(a, n) gk_shl64(a, uvec2(n, 0u))

#define gk_shifted_down(a, n) gk_shr_uint64(a, uvec2(n, 0u))

// Within 2**-22 of the number, however the driver rounds.
float gk_rough_uint64(uvec2 a) { return float(a.y) * 4294967296.0 + float(a.x); }

float gk_rough_int64(uvec2 a) { return gk_rough_uint64(gk_abs_int64(a)) * (gk_is_negative64(a) ? -1.0 : 1.0); }

// The quotient and the remainder. Each step takes away a multiple of b that a float estimates to 18 bits, and
// always too low, so four of them leave less than 2 * b.
uvec4 gk_divide64(uvec2 a, uvec2 b) {
    float inverse = 0.99999809 / max(gk_rough_uint64(b), 1.0), guess;
    uvec2 quotient = uvec2(0u), part;
    gk_times2(guess = gk_rough_uint64(a) * inverse; part.y = uint(guess * gk_two_to(-32));
        part.x = uint(gk_sub(guess, float(part.y) * 4294967296.0));
        a = gk_sub64(a, gk_mul64(part, b)); quotient = gk_add64(quotient, part);)
    gk_times2(part = uvec2(int(gk_rough_uint64(a) * inverse), 0u);
        a = gk_sub64(a, gk_mul64(part, b)); quotient = gk_add64(quotient, part);)
    uvec4 one_more = uvec4(gk_add64(quotient, uvec2(1u, 0u)), gk_sub64(a, b));
    return gk_lt_uint64(a, b) ? uvec4(quotient, a) : one_more;
}

uvec2 gk_floordiv_uint64(uvec2 a, uvec2 b) { return gk_divide64(a, b).xy; }

uvec2 gk_mod_uint64(uvec2 a, uvec2 b) { return gk_divide64(a, b).zw; }

// A negative quotient rounds up in size.
uvec2 gk_floordiv_int64(uvec2 a, uvec2 b) {
    bool negative = gk_is_negative64(a ^ b);
    uvec4 sizes = gk_divide64(gk_abs_int64(a), gk_abs_int64(b));
    return gk_negated_if(negative, gk_add64(sizes.xy, uvec2(negative && sizes.zw != uvec2(0u), 0u)));
}

uvec2 gk_mod_int64(uvec2 a, uvec2 b) {
    uvec2 rest = gk_negated_if(gk_is_negative64(a), gk_mod_uint64(gk_abs_int64(a), gk_abs_int64(b)));
    return gk_add64(rest, gk_is_negative64(a ^ b) && rest != uvec2(0u) ? b : uvec2(0u));
}

bool gk_add_fits_int64(uvec2 a, uvec2 b) { uvec2 r = gk_add64(a, b); return !gk_is_negative64((a ^ r) & (b ^ r)); }

bool gk_sub_fits_int64(uvec2 a, uvec2 b) { uvec2 r = gk_sub64(a, b); return !gk_is_negative64((a ^ b) & (a ^ r)); }

// A product that wrapped is off by 2**64 or more, which even a float can see.
bool gk_mul_fits_int64(uvec2 a, uvec2 b) {
    return abs(gk_rough_int64(a) * gk_rough_int64(b) - gk_rough_int64(gk_mul64(a, b))) < 9e18;
}

bool gk_shl_fits_int64(uvec2 a, uvec2 n) { return gk_shr_int64(gk_shl64(a, n), n) == a; }

// Likewise. From the 64th power on, only -1, 0 and 1 fit.
bool gk_ipow_fits_int64(uvec2 x, uvec2 n) {
    uvec2 power = uvec2(1u, 0u), square = x;
    uint bits = n.x;
    gk_times2(gk_times3(power = gk_mul64(power, (bits & 1u) != 0u ? square : uvec2(1u, 0u));
        square = gk_mul64(square, square); bits >>= 1;))
    float rough = gk_small_power(gk_rough_int64(x), int(n.x & 63u));
    bool close = gk_isfinite(rough) && abs(rough - gk_rough_int64(power)) < 9e18;
    return gk_is_negative64(n) || gk_lt_uint64(gk_abs_int64(x), uvec2(2u, 0u)) || ((n.y | bits) == 0u && close);
}

uvec2 gk_square64(uint a) { return uvec2(a * a, gk_high_product(a, a)); }

// A Newton step brings a float's root to within one of the answer.
uvec2 gk_isqrt_uint64(uvec2 n) {
    float rough = clamp(sqrt(max(gk_rough_uint64(n), 1.0)), 1.0, 4294967040.0);
    uint r = uint(rough);
    int step = int(floor(gk_rough_int64(gk_sub64(n, gk_square64(r))) / (2.0 * float(r))));
    r += step > 0 ? min(uint(step), ~r) : uint(step);
    r -= uint(gk_lt_uint64(n, gk_square64(r)));
    return uvec2(r + uint(gk_lt_uint64(uvec2(r << 1, r >> 31), gk_sub64(n, gk_square64(r)))), 0u);
}

uvec2 gk_isqrt_int64(uvec2 n) { return gk_isqrt_uint64(gk_is_negative64(n) ? uvec2(0u) : n); }

int gk_clamp_to_index_int64(uvec2 a) {
    return int(a.y) == int(a.x) >> 31 ? int(a.x) : 0x7FFFFFFF ^ (int(a.y) >> 31);
}
