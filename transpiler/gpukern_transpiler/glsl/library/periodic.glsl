// sin, cos and tan, of every float. Each polynomial or quotient of them is a minimax fit.
//
// x is a whole number times a power of two, so the leading bits of 1 / pi add only whole turns. A large
// x is therefore multiplied by the bits that follow those (Payne and Hanek's reduction).

// tan(r) is r times the quotient of these, where z is r * r and |r| <= 0.81.
#define gk_tan_above(z) (1.0 + z * -0.09578656)

#define gk_tan_below(z) (1.0 + z * (-0.4291204 + z * 0.00971133))

// 98,304. Up to here the number of half or quarter turns has 16 bits, so its product with 8 bits of pi is exact.
#define gk_largest_near 0x47C00000

// The branch for larger angles. glsl/near_angles.py replaces this line.
#define gk_if_far(is_far) if (is_far)

// As `gk_quarter_turns`, for a >= 2. Its mantissa is multiplied by 96 bits of 2 / pi, once in units of 2**-30
// quarters and once in units of 2**-54. Each product wraps, and may be off by 3 units; the second mends the first.
float gk_many_quarter_turns(float a, out int quarters) {
    uint skip = (floatBitsToUint(a) >> 23) & 127u, m = (floatBitsToUint(a) & 0x7FFFFFu) | 0x800000u;
    uvec4 words = skip < 32u ? uvec4(0x000000A2u, 0xF9836E4Eu, 0x441529FCu, 0x2757D1F5u)
        : skip < 64u ? uvec4(0xF9836E4Eu, 0x441529FCu, 0x2757D1F5u, 0x34DDC0DBu)
        : skip < 96u ? uvec4(0x441529FCu, 0x2757D1F5u, 0x34DDC0DBu, 0x6295993Cu)
        : uvec4(0x2757D1F5u, 0x34DDC0DBu, 0x6295993Cu, 0x439041FEu);
    uvec3 bits = (words.xyz << (skip & 31u)) | (words.yzw >> 1 >> (~skip & 31u));
    uvec2 later = (bits.xy << 24) | (bits.yz >> 8);
    uvec2 carries = uvec2(float(m) * gk_two_to(-32) * vec2(bits.y, later.y));
    int fine = int(m * later.x + carries.y);
    uint coarse = (m * bits.x + carries.x - uint(fine >> 24) + 128u) & 0xFFFFFF00u;
    quarters = int((coarse + 0x20000000u) >> 30);
    return gk_add(float(int(coarse << 2)), float(fine) * gk_two_to(-22)) * (gk_half_pi * gk_two_to(-32));
}

// Takes whole quarter turns from |x|, and gives the rest. Pi / 2 comes in pieces of 8 bits, so their multiples are
// exact up to 2**16 quarters.
float gk_quarter_turns(float x, out int quarters) {
    float k = roundEven(abs(x) * 0.63661975), r = gk_fma(k, -1.5703125, abs(x));
    r = gk_fma(k, 6.407499313354492e-7, gk_fma(k, -4.84466552734375e-4, r));
    r = gk_fma(k, -2.563344e-12, gk_fma(k, -9.89530235528946e-10, r));
    quarters = int(k);
    gk_if_far(gk_magnitude(x) > gk_largest_near) {
        r = gk_many_quarter_turns(abs(x), quarters);
        r = gk_isfinite(x) ? r : gk_nan;
    }
    return r;
}

float gk_tan(float x) {
    int k;
    float r = gk_quarter_turns(x, k), z = r * r, above = r * gk_tan_above(z), below = gk_tan_below(z);
    return gk_times_sign((k & 1) != 0 ? -below / above : above / below, x);
}

vec4 gk_tan4(vec4 v) { return vec4(gk_tan(v.x), gk_tan(v.y), gk_tan(v.z), gk_tan(v.w)); }

#if FEWEST_STEPS
// Every operation counts in llvmpipe, so here an angle loses half turns, and one polynomial serves. These take four
// numbers at once, so that the processor overlaps their long chains of operations.
//
// Mesa takes `?:` for a branch at first, which is slow to compile, and `mix` takes no integers before GLSL 4.5.
uvec4 gk_pick(bvec4 first, uvec4 a, uvec4 b) {
    return floatBitsToUint(mix(uintBitsToFloat(b), uintBitsToFloat(a), first));
}

// Tests a bit of 2 * x. It is moved to the sign, which is where the processor's blends look.
bvec4 gk_is_clear(vec4 x, int bit) {
    return greaterThanEqual((floatBitsToInt(x) + 0x800000) << (31 - bit), ivec4(0));
}

// |x| in units of 2**-32 turns, to within 3, if it is finite and at least 1. The words are those of
// 2**-23 / (2 pi), and the exponent says how many of their bits to skip.
ivec4 gk_phase(vec4 x) {
    uvec4 skip = (floatBitsToUint(x) + 0x800000u) >> 23, fraction = floatBitsToUint(x) & 0x7FFFFFu;
    bvec4 early = gk_is_clear(x, 29), even = gk_is_clear(x, 28);
    uvec4 w0 = gk_pick(early, uvec4(0x00000051u), uvec4(0x220A94FEu));
    uvec4 w1 = gk_pick(early, uvec4(0x7CC1B727u), uvec4(0x13ABE8FAu));
    uvec4 w2 = gk_pick(early, uvec4(0x220A94FEu), uvec4(0x9A6EE06Du));
    uvec4 w3 = gk_pick(early, uvec4(0x13ABE8FAu), uvec4(0xB14ACC9Eu));
    uvec4 a = gk_pick(even, w0, w1), b = gk_pick(even, w1, w2), c = gk_pick(even, w2, w3);
    uvec4 left = skip & 31u, right = ~skip & 31u;
    uvec4 high = (a << left) | (b >> 1 >> right), low = (b << left >> 1) | (c >> 2 >> right);
    ivec4 carry = gk_about_whole(uintBitsToFloat(fraction | 0x3B800000u) * vec4(ivec4(low)));
    return ivec4((fraction | 0x800000u) * high) + carry;
}

// sin(x + ahead), where `ahead` is in units of 2**-32 turns. If x is near, that sum is `rest` and as many half
// turns as the low bits of `count` say.
//
// The polynomial stops 2.4e-4 short of the peak: there the sine rounds to 1, and it gives exactly that.
vec4 gk_sin_of(vec4 x, int ahead, vec4 rest, vec4 count) {
    uvec4 signs = floatBitsToUint(rest) ^ floatBitsToUint(count) << 31;
    vec4 size = abs(rest);
    bvec4 is_far = greaterThan(abs(x), vec4(intBitsToFloat(gk_largest_near)));
    gk_if_far(any(is_far)) {
        ivec4 phase = gk_phase(x) + ahead;
        signs = gk_pick(is_far, uvec4(phase) ^ (ahead == 0 ? floatBitsToUint(x) : uvec4(0u)), signs);
        size = mix(size, abs(vec4(phase << 1)) * 7.3145906e-10, is_far);
    }
    precise vec4 beyond = 3.1415927 - size, zero_or_nan = rest - rest;
    ivec4 folded = min(floatBitsToInt(size), floatBitsToInt(beyond));  // which is quicker than that of floats
    uvec4 marks = signs & 0x80000000u | floatBitsToUint(zero_or_nan);
    precise vec4 a = intBitsToFloat(min(folded, floatBitsToInt(1.5705525)));
    precise vec4 r = uintBitsToFloat(floatBitsToUint(a) | marks), z = r * r;
    precise vec4 s = r * ((1.0 + z * -0.1666666) + z * z * (0.008333065 + z * (-0.00019809544 + z * 2.604873e-6)));
    return s;
}

// Adding 12,582,912 rounds to a whole number, which the sum's low bits then hold. Pi comes in three pieces.
vec4 gk_sin4(vec4 x) {
    precise vec4 count = x * 0.31830987 + 12582912.0, k = count - 12582912.0;
    precise vec4 rest = x - k * 3.140625 - k * 0.000965118408203125 - k * 2.5351817e-06;
    return gk_sin_of(x, 0, rest, count);
}

vec4 gk_cos4(vec4 x) {
    precise vec4 count = (abs(x) * 0.31830987 - 0.5) + 12582912.0, k = (count - 12582912.0) + 0.5;
    precise vec4 rest = k * 3.140625 - abs(x) + k * 0.000965118408203125 + k * 2.5351817e-06;
    return gk_sin_of(x, 0x40000000, rest, count);
}

#define gk_sin(x) (gk_sin4(vec4(x)).r)

#define gk_cos(x) (gk_cos4(vec4(x)).r)
#else
// sin(r + quarters * pi / 2), for |r| <= 0.81.
float gk_sin_of_rest(float r, int quarters) {
    float z = r * r;
    float s = r + r * z * (-0.16666652 + z * (0.008332012 + z * -0.00019494825));
    float c = 1.0 + z * (-0.5 + z * (0.041666612 + z * (-0.0013886457 + z * 2.4361925e-5)));
    float size = (quarters & 1) != 0 ? c : s;
    return (quarters & 2) != 0 ? -size : size;
}

float gk_sin(float x) {
    int k;
    float r = gk_quarter_turns(x, k);
    return gk_times_sign(gk_sin_of_rest(r, k), x);
}

float gk_cos(float x) {
    int k;
    float r = gk_quarter_turns(x, k);
    return gk_sin_of_rest(r, k + 1);
}

vec4 gk_sin4(vec4 v) { return vec4(gk_sin(v.x), gk_sin(v.y), gk_sin(v.z), gk_sin(v.w)); }

vec4 gk_cos4(vec4 v) { return vec4(gk_cos(v.x), gk_cos(v.y), gk_cos(v.z), gk_cos(v.w)); }
#endif
