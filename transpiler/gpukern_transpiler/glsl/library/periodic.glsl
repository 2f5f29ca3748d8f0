// sin, cos and tan, of every float. Each polynomial or quotient of them is a minimax fit.
//
// x is a whole number times a power of two, so the leading bits of 1 / pi add only whole turns. A large
// x is therefore multiplied by the bits that follow those (Payne and Hanek's reduction).

// tan(r) is r times the quotient of these, where z is r * r and |r| <= 0.81.
#define gk_tan_above(z) (1.0 + z * -0.09578656)

#define gk_tan_below(z) (1.0 + z * (-0.4291204 + z * 0.00971133))

#if FAST_DOUBLES
// llvmpipe runs both arms of a branch, so here one short path serves every x. It takes four numbers at once, so
// that the processor overlaps their long chains of operations.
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

// The sine of `phase`, which is within a quarter turn, or where `gk_phase` cannot take x, of the angle `other`.
// Both stop 2.4e-4 short of a peak: there the sine rounds to 1, and the polynomial gives exactly that. Its terms
// are grouped so that infinity gives NaN.
vec4 gk_sin_of_either(vec4 x, ivec4 phase, vec4 other) {
    bvec4 is_other = gk_is_clear(x, 30);
    precise vec4 r = mix(vec4(clamp(phase, -0x3FFD74C0, 0x3FFD74C0)) * 1.4629181e-9, other, is_other), z = r * r;
    precise vec4 s = r * ((1.0 + z * -0.1666666) + z * z * (0.008333065 + z * (-0.00019809544 + z * 2.604873e-6)));
    return s;
}

vec4 gk_sin4(vec4 x) {
    ivec4 ahead = (gk_phase(x) + 0x40000000) ^ (floatBitsToInt(x) & int(0x80000000u));
    return gk_sin_of_either(x, abs(ahead) - 0x40000000, x);
}

vec4 gk_cos4(vec4 x) {
    precise vec4 rest = 1.5707964 - uintBitsToFloat(max(floatBitsToUint(x) & 0x7FFFFFFFu, 0x397FC000u));
    return gk_sin_of_either(x, 0x40000000 - abs(gk_phase(x)), rest);
}

// The tangent's poles magnify an error in the angle, so that is reduced in doubles.
//
// 1 / (2 pi) comes in pieces, for each of three ranges of x. All but the last piece have 29 bits, so their products
// with a float are exact.
dvec4 gk_times_piece(vec4 x, double low, double middle, double high) {
    dvec4 beyond = mix(dvec4(high), dvec4(middle), lessThan(abs(x), vec4(2.4758801e27)));  // 2**91
    precise dvec4 r = dvec4(x) * mix(beyond, dvec4(low), lessThan(abs(x), vec4(7.2057594e16)));  // 2**56
    return r;
}

// y less its nearest multiple of `step`, a power of two. The sum has no bit for anything smaller.
dvec4 gk_less_multiple(dvec4 y, double step) {
    double large = step * 6755399441055744.0LF;
    precise dvec4 r = y - ((y + large) - large);
    return r;
}

// Past an eighth of a turn, it is the reciprocal of the tangent of what is left to a quarter.
vec4 gk_tan4(vec4 x) {
    dvec4 first = gk_times_piece(x, 0.15915494272485375LF, 1.7795616217598786e-11LF, -2.0362228515769835e-22LF);
    precise dvec4 rough = gk_less_multiple(first, 64.0LF)
        + gk_times_piece(x, 3.6704158115630214e-10LF, 2.6901432020669025e-20LF, -1.3304005188290685e-31LF);
    precise dvec4 fine = gk_less_multiple(rough, 0.5LF)
        + gk_times_piece(x, 5.69002518269599e-19LF, 6.177847189780108e-30LF, -1.0507962342869231e-40LF);
    precise dvec4 t = gk_less_multiple(fine, 0.5LF);
    precise vec4 near = vec4(t * 6.283185307179586LF), far = vec4((0.25LF - abs(t)) * 6.283185307179586LF);
    bvec4 steep = lessThan(far, abs(near));
    precise vec4 r = mix(near, far, steep), z = r * r;
    precise vec4 above = r * gk_tan_above(z), below = gk_tan_below(z);
    precise vec4 tangent = mix(above, below * sign(near), steep) / mix(below, above, steep);
    return tangent;
}

#define gk_sin(x) (gk_sin4(vec4(x)).r)

#define gk_cos(x) (gk_cos4(vec4(x)).r)

#define gk_tan(x) (gk_tan4(vec4(x)).r)
#else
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
    if (gk_magnitude(x) > 0x47C00000) {  // 98,304
        r = gk_many_quarter_turns(abs(x), quarters);
        r = gk_isfinite(x) ? r : gk_nan;
    }
    return r;
}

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

float gk_tan(float x) {
    int k;
    float r = gk_quarter_turns(x, k), z = r * r, above = r * gk_tan_above(z), below = gk_tan_below(z);
    return gk_times_sign((k & 1) != 0 ? -below / above : above / below, x);
}

vec4 gk_sin4(vec4 v) { return vec4(gk_sin(v.x), gk_sin(v.y), gk_sin(v.z), gk_sin(v.w)); }

vec4 gk_cos4(vec4 v) { return vec4(gk_cos(v.x), gk_cos(v.y), gk_cos(v.z), gk_cos(v.w)); }

vec4 gk_tan4(vec4 v) { return vec4(gk_tan(v.x), gk_tan(v.y), gk_tan(v.z), gk_tan(v.w)); }
#endif
